/** Plain data that survives `JSON.stringify`. Source values in it are always text. */
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
