import { installPeers } from "./lib/peers.mjs";

await installPeers();
