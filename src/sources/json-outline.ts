const SPACE = String.raw`[ \t\n\r]*`;
const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
// Escaped surrogates must pair up, which is left to the full check.
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u(?![dD][89a-fA-F])[\da-fA-F]{4})${PLAIN})*"`;
const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const AFTER_MEMBER = String.raw`${SPACE}(?:,${SPACE}(?=")|(?=\}))`;
const AFTER_ELEMENT = String.raw`${SPACE}(?:,${SPACE}(?![\] \t\n\r])|(?=\]))`;

// These bound the pattern's size, the matcher's stack and the time spent compiling.
const MOST_NODES = 300;
const LONGEST_KEY = 100;
const LONGEST_RECORD = 2 ** 16;
const MISSES_PER_LESSON = 100;
const MOST_LESSONS = 20;

/** What has been seen at one place in the records. */
interface Node {
  members?: [key: string, value: Node][];
  element?: Node;
}

/**
 * Most records repeat the keys of those before them. A pattern made of those keys proves such a
 * record sound several times as fast as parsing it: valid JSON, and an object with no repeated key
 * or lone surrogate. A record that does not match needs the full check, and may be sound too.
 */
export class JsonOutline {
  readonly #root: Node = {};
  #pattern: RegExp | undefined;
  #nodes = 0;
  #misses = 0;

  vouchesFor(json: string): boolean {
    return json.length <= LONGEST_RECORD && this.#pattern?.test(json) === true;
  }

  /** Takes a sound record that it did not vouch for, and now and then learns from it. */
  missed(record: object): void {
    this.#misses += 1;
    if (this.#misses % MISSES_PER_LESSON !== 0) return;
    if (this.#misses > MISSES_PER_LESSON * MOST_LESSONS) return;
    this.#learn(this.#root, record);
    this.#pattern = new RegExp(`^${objectPattern(this.#root)}$`);
  }

  #learn(node: Node, value: unknown): void {
    if (typeof value !== "object" || value === null || this.#nodes >= MOST_NODES) return;
    if (Array.isArray(value)) {
      node.element ??= this.#newNode();
      for (const element of value) this.#learn(node.element, element);
      return;
    }
    const members = (node.members ??= []);
    let next = 0;
    for (const [key, inner] of Object.entries(value)) {
      let member = members.find(([known]) => known === key);
      if (!member) {
        if (this.#nodes >= MOST_NODES || key.length > LONGEST_KEY) return;
        member = [key, this.#newNode()];
        members.splice(next, 0, member);
      }
      next = members.indexOf(member) + 1;
      this.#learn(member[1], inner);
    }
  }

  #newNode(): Node {
    this.#nodes += 1;
    return {};
  }
}

/** Each known key at most once, in the known order. */
function objectPattern({ members = [] }: Node): string {
  const optionalMembers = members.map(([key, value]) => {
    const literal = JSON.stringify(key).replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);
    return `(?:${literal}${SPACE}:${SPACE}${valuePattern(value)}${AFTER_MEMBER})?`;
  });
  return String.raw`\{${SPACE}${optionalMembers.join("")}\}`;
}

function valuePattern(node: Node): string {
  const choices = [STRING, NUMBER, "true", "false", "null"];
  if (node.members) choices.push(objectPattern(node));
  if (node.element) {
    choices.push(String.raw`\[${SPACE}(?:${valuePattern(node.element)}${AFTER_ELEMENT})*\]`);
  }
  return `(?:${choices.join("|")})`;
}
