import { randomInt } from "node:crypto";
import { crc32 } from "node:zlib";
import { RowprintError } from "../../../model/errors.ts";
import { Connection } from "../connection.ts";
import { serverError } from "../errors.ts";
import type { Access } from "../login.ts";
import { ERROR_PACKET, isEndPacket, type Packets } from "../packets.ts";
import { EVENT, type LogEvent } from "./events.ts";
import { FILE_START, nativeOf, type Place } from "./position.ts";

const COM_BINLOG_DUMP = 0x12;
const HEADER_BYTES = 19;
const CHECKSUM_BYTES = 4;
/** The protocol's offsets have 32 bits, and one transaction can take a file beyond them. */
const OFFSETS = 2 ** 32;
const HEARTBEAT_NANOSECONDS = 5e9;
const SILENCE_MS = 60_000;

// Servers before 8.0.26 know the older names. The UUID keeps the server from taking this session
// for a replica that has come back, and ending the other.
const SET_UP = `
  set @source_binlog_checksum = 'NONE', @master_binlog_checksum = 'NONE',
    @source_heartbeat_period = ${HEARTBEAT_NANOSECONDS}, @master_heartbeat_period = ${HEARTBEAT_NANOSECONDS},
    @replica_uuid = uuid(), @slave_uuid = uuid()`;

/** The events of the binary log, as a replica is sent them. A slow reader slows the server's sending. */
export class Dump implements AsyncDisposable {
  /** The end of the last event that was taken. It is known from the first one on. */
  place: Place & { created: number };
  readonly #connection: Connection;
  readonly #packets: Packets;
  #next: Place;
  #hasChecksums = false;
  #version = "";
  #silentMs = 0;

  /** The first event is the description of `from`'s file. Events before `from` may follow it. */
  static async open(access: Access, from: Place): Promise<Dump> {
    const connection = await Connection.open(access, "read the binary log");
    try {
      await connection.run(SET_UP);
      return new Dump(connection, {
        file: from.file,
        offset: from.offset < OFFSETS ? from.offset : FILE_START,
      });
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(connection: Connection, from: Place) {
    const command = Buffer.alloc(11);
    command[0] = COM_BINLOG_DUMP;
    command.writeUInt32LE(from.offset, 1);
    command.writeUInt32LE(randomInt(2 ** 31, 2 ** 32), 7);
    this.#connection = connection;
    this.#packets = connection.start(Buffer.concat([command, Buffer.from(from.file)]));
    this.#next = from;
    this.place = { ...from, created: 0 };
  }

  /** The next event, if all of it has arrived. */
  take(): LogEvent | undefined {
    for (let packet; (packet = this.#packets.take());) {
      if (packet[0] === ERROR_PACKET) throw this.#connection.explain(serverError(packet));
      if (isEndPacket(packet))
        throw this.#connection.explain(new Error("the server ended the stream"));
      const event = this.#follow(packet.subarray(1));
      if (event) return event;
    }
    return undefined;
  }

  /** False if nothing came in that time. */
  async wait(milliseconds: number): Promise<boolean> {
    try {
      const hasNews = await this.#packets.wait(milliseconds);
      this.#silentMs = hasNews ? 0 : this.#silentMs + milliseconds;
      if (this.#silentMs > SILENCE_MS) throw new Error("the server's heartbeat has stopped");
      return hasNews;
    } catch (error) {
      throw this.#connection.explain(error);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#connection.close();
  }

  /** Moves `place`, and keeps to itself the events that only say where the stream is. */
  #follow(bytes: Buffer): LogEvent | undefined {
    const type = bytes.readUInt8(4);
    const end = bytes.readUInt32LE(13);
    if (type === EVENT.heartbeat || type === EVENT.heartbeatV2) return undefined;
    if (type === EVENT.description) this.#hasChecksums = bytes.at(-CHECKSUM_BYTES - 1) === 1;
    const body = bytes.subarray(HEADER_BYTES, this.#hasChecksums ? -CHECKSUM_BYTES : undefined);
    if (type === EVENT.rotate) {
      this.#next = { file: body.toString("utf8", 8), offset: Number(body.readBigUInt64LE(0)) };
      return undefined;
    }
    if (type === EVENT.description) {
      this.place = { ...this.#next, created: bytes.readUInt32LE(0) };
      this.#version = body.toString("latin1", 2, body.indexOf(0, 2));
    } else if (this.#hasChecksums) this.#verify(bytes);
    // A description has no end when the stream starts in the middle of its file.
    if (type !== EVENT.description || end > 0) {
      const { file, offset, created } = this.place;
      this.place = { file, offset: offset + ((end - offset) >>> 0), created };
    }
    return {
      type,
      flags: bytes.readUInt16LE(17),
      length: bytes.length,
      body,
      version: this.#version,
    };
  }

  #verify(bytes: Buffer): void {
    const length = bytes.length - CHECKSUM_BYTES;
    if (crc32(bytes.subarray(0, length)) === bytes.readUInt32LE(length)) return;
    throw new RowprintError(
      "source",
      `The event at ${nativeOf(this.place)} of the binary log fails its checksum`,
      {
        hint: "If it fails again, the file is damaged: run with --full-refresh to take a new snapshot.",
      },
    );
  }
}

/** When a file of the log was begun, in seconds. */
export async function createdAt(access: Access, file: string): Promise<number> {
  await using dump = await Dump.open(access, { file, offset: FILE_START });
  while (!dump.take()) await dump.wait(1000);
  return dump.place.created;
}
