import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cachedFolder } from "./cache.mjs";
import { capture, findProgram } from "./commands.mjs";

const COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";

const element = (name, content) => (content ? `<${name}>${content}</${name}>` : "");

function dependencyOf(artifact) {
  const [group, name, version, classifier] = artifact.split(":");
  const parts = { groupId: group, artifactId: name, version, classifier };
  const content = Object.entries(parts).map(([tag, text]) => element(tag, text));
  return element("dependency", content.join(""));
}

const pomOf = (name, artifacts) => `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowprint</groupId><artifactId>${name}</artifactId><version>0</version>
  <dependencies>${artifacts.map(dependencyOf).join("\n")}</dependencies>
</project>`;

/** For a short life on few cores: no optimising compiler, and no threads for garbage. */
export const QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"];

/** A folder with the jars of these `group:name:version[:classifier]`, and all that they need. */
export async function mavenJars(name, artifacts) {
  const pom = pomOf(name, artifacts);
  const folder = await cachedFolder({
    name,
    recipe: pom,
    async install(target) {
      const maven = findProgram("mvn");
      if (!maven) throw new Error(`${name} is missing. Put mvn on PATH to have it fetched.`);
      await writeFile(join(target, "pom.xml"), pom);
      // A repository of its own, since Maven 3.8 does not lock one against a parallel install.
      const repository = join(target, "repository");
      const flags = [`-Dmaven.repo.local=${repository}`, "-DoutputDirectory=jars"];
      await capture(maven, ["--batch-mode", "--quiet", ...flags, COPY_GOAL], {
        cwd: target,
        env: { MAVEN_OPTS: QUICK_JVM.join(" "), ...process.env },
      }).catch((cause) => {
        throw new Error(`Maven could not fetch ${name}:\n${cause.stdout}`, { cause });
      });
      await rm(repository, { recursive: true });
    },
  });
  return join(folder, "jars");
}
