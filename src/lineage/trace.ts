import { randomBytes } from "node:crypto";
import type { Project } from "../manifest/pipeline.ts";
import type { Timestamp } from "../model/time.ts";

/** Lower-case hex, as in W3C Trace Context. */
export interface SpanIds {
  traceId: string;
  spanId: string;
  parentSpanId: string | undefined;
  /** False if the parent trace asked that nothing be recorded. */
  sampled: boolean;
}

export interface Span extends SpanIds {
  name: string;
  startedAt: Timestamp;
  endedAt: Timestamp;
  /** Numbers are integers. */
  attributes: Record<string, string | number>;
  /** Set if the work failed or was cancelled. */
  error: string | undefined;
}

export interface SpanExporter {
  add(span: Span): void;
  /** Sends what is left, giving up when the signal aborts. Never rejects. */
  close(signal: AbortSignal): Promise<void>;
}

// Version 00 has exactly four fields; later ones may add more. Neither id may be all zeros.
const TRACEPARENT =
  /^(?!ff|00.{53}.)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-.*)?$/;

/** The span of a run: under `TRACEPARENT`, unless `traceId` names another trace. */
export function runSpan(
  env: Project["env"],
  traceId: string | undefined,
  warn: (message: string) => void,
): SpanIds {
  const text = env.TRACEPARENT?.trim() ?? "";
  const [, parentTraceId, parentSpanId, flags = ""] = TRACEPARENT.exec(text) ?? [];
  if (text && !parentTraceId) {
    warn("TRACEPARENT is ignored. It must be 00-TRACE_ID-SPAN_ID-FLAGS, in lower-case hex.");
  }
  if (parentTraceId && (traceId ?? parentTraceId) === parentTraceId) {
    const sampled = (Number.parseInt(flags, 16) & 1) === 1;
    return { traceId: parentTraceId, spanId: randomHex(8), parentSpanId, sampled };
  }
  return {
    traceId: traceId ?? randomHex(16),
    spanId: randomHex(8),
    parentSpanId: undefined,
    sampled: true,
  };
}

export function childSpan(parent: SpanIds): SpanIds {
  return { ...parent, spanId: randomHex(8), parentSpanId: parent.spanId };
}

/** Undefined, with nothing loaded, unless the environment names a collector. */
export async function openSpanExporter(
  env: Project["env"],
  warn: (message: string) => void,
): Promise<SpanExporter | undefined> {
  const named = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const disabled =
    env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true" ||
    env.OTEL_TRACES_EXPORTER?.trim().toLowerCase() === "none";
  if (!named || disabled) return undefined;
  const { otlpExporter } = await import("./otlp.ts");
  return otlpExporter(env, warn);
}

function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
}
