import { bytePrinter, printDouble } from "../values.ts";
import type { Decoder } from "./charsets.ts";
import { decimalFormat } from "./decimal.ts";
import type { Fields } from "./fields.ts";
import { printJson } from "./json.ts";
import { type LoggedColumn, OLD_TIMES } from "./table-map.ts";
import { fractionBytes, printDate, printDateTime, printTime, printTimestamp } from "./times.ts";

/** How one column's values lie in a row, and their text as a snapshot has it. */
export interface Cell {
  take: (fields: Fields) => Buffer;
  print: (bytes: Buffer) => string;
}

const INTEGER_BYTES: Record<string, number> = { tinyint: 1, smallint: 2, mediumint: 3, int: 4 };

const fixed = (length: number, print: Cell["print"]): Cell => ({
  take: (fields) => fields.bytes(length),
  print,
});

const counted = (lengthBytes: number, print: Cell["print"]): Cell => ({
  take: (fields) => fields.bytes(fields.unsigned(lengthBytes)),
  print,
});

export function cellOf({ type, code, size, labels = [] }: LoggedColumn, decode: Decoder): Cell {
  if (OLD_TIMES.includes(code))
    throw new RangeError(`it has a ${type.name} in the format of MySQL 5.5`);
  const { isUnsigned } = type;
  const width = INTEGER_BYTES[type.name];
  if (width)
    return fixed(width, (bytes) =>
      String(isUnsigned ? bytes.readUIntLE(0, width) : bytes.readIntLE(0, width)),
    );
  const print = bytePrinter(type) ?? decode;
  const texts = labels.map(decode);

  switch (type.name) {
    case "bigint":
      return fixed(8, (bytes) =>
        String(isUnsigned ? bytes.readBigUInt64LE() : bytes.readBigInt64LE()),
      );
    case "float":
      return fixed(4, (bytes) => printDouble(bytes.readFloatLE()));
    case "double":
      return fixed(8, (bytes) => printDouble(bytes.readDoubleLE()));
    case "decimal": {
      const format = decimalFormat(type.precision, type.scale);
      return fixed(format.length, format.print);
    }
    case "bit":
      return fixed(Math.ceil(type.precision / 8), (bytes) =>
        String(BigInt(`0x${bytes.toString("hex")}`)),
      );
    case "year":
      return fixed(1, (bytes) => String(bytes.readUInt8() && 1900 + bytes.readUInt8()));
    case "date":
      return fixed(3, (bytes) => printDate(bytes.readUIntLE(0, 3)));
    case "time":
      return fixed(3 + fractionBytes(size), (bytes) => printTime(bytes, size));
    case "timestamp":
      return fixed(4 + fractionBytes(size), (bytes) => printTimestamp(bytes, size));
    case "datetime":
      return fixed(5 + fractionBytes(size), (bytes) => printDateTime(bytes, size));
    case "enum":
      // Number 0 is the empty text that a lax session stores for a wrong label.
      return fixed(size, (bytes) => texts[bytes.readUIntLE(0, size) - 1] ?? "");
    case "set":
      return fixed(size, (bytes) =>
        texts
          .filter((_, at) => (bytes.readUInt8(at >> 3) >> (at & 7)) & 1)
          .reduce((list, text) => (list ? `${list},${text}` : text), ""),
      );
    case "binary":
      // The log drops the zeros that pad it.
      return counted(1, (bytes) => print(Buffer.concat([bytes], size)));
    case "char":
    case "varchar":
    case "varbinary":
      return counted(size > 255 ? 2 : 1, print);
    case "text":
    case "blob":
    case "geometry":
    case "vector":
      return counted(size, print);
    case "json":
      return counted(size, printJson);
    default:
      throw new RangeError(`it has a column of ${type.name}`);
  }
}
