import { expect, onTestFinished, test } from "vitest";
import { startPythonSession } from "../support/python-session.ts";

function session() {
  const python = startPythonSession("python3");
  onTestFinished(() => python.stop());
  return python;
}

test("each call gets its own answer, whatever the code prints or raises", async () => {
  const { run } = session();
  const code = `
    print("noise")
    result = 6 // args`;
  const answers = await Promise.allSettled([run(code, 2), run(code, 0), run(code, 3), run("pass")]);
  expect(answers).toMatchObject([
    { value: 3 },
    { reason: { message: expect.stringContaining("ZeroDivisionError") } },
    { value: 2 },
    { value: null },
  ]);
});

test("a Python that dies fails the call under way, and later ones", async () => {
  const { run } = session();
  await expect(run("import os; os._exit(3)")).rejects.toThrow("Python ended with 3");
  await expect(run("pass")).rejects.toThrow("Python ended with 3");
});
