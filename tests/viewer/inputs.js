// Each kind of input, and that the page has the code that the compiler makes.

import assert from "node:assert/strict";
import { it } from "node:test";
import { ARM, FOLDS, X86, columns, file, legato, open, row, rows } from "./browser.js";

/**
 * What the page's script declares.
 * @typedef {typeof import("../../src/viewer/data.js")} Script
 */

/**
 * For each function with code: its listing, its bytes, and the instructions whose story has a gap.
 * @param {import("./browser.js").Page} page
 */
function survey(page) {
  return page.evaluate(async () => {
    const { loadIndex, loadTrace } = /** @type {Script} */ (/** @type {unknown} */ (window));
    const found = [];
    for (const [index, { name }] of (await loadIndex()).functions.entries()) {
      const trace = await loadTrace(index);
      const code = new Set(trace.stage("encode")?.rows);
      const hasGap = (/** @type {number} */ node) => {
        const hasEnd = code.has(node) || trace.stepsFrom(node).some((step) => step.action !== "note");
        return !["line", "label"].includes(trace.kind(node)) && !(trace.stepsTo(node).main && hasEnd);
      };
      const line = (/** @type {number} */ node) => `${trace.kind(node) === "label" ? "" : "    "}${trace.texts[node]}\n`;
      found.push({
        name,
        listing: [...code].map(line).join(""),
        bytes: [...code].map((node) => trace.details[node]).join(""),
        gaps: trace.texts.filter((_, node) => hasGap(node)),
      });
    }
    return found.filter(({ listing }) => listing !== "");
  });
}

export function testInputs() {
  it("has the code that compile makes, and an origin and an end for each instruction", async () => {
    const runs = [
      ["examples/simd.toy", X86, "-O2", "--cpu=x86-64-v3"],
      ["examples/nbody.toy", ARM, "-O2"],
      ["examples/modpow.toy", X86, "-O0", "-g"],
      ["examples/modpow.toy", ARM, "-O0"],
      ["examples/collatz.mir", X86, "-O2", "-g"],
      ["examples/collatz.mir", ARM, "-O1"],
      ["tests/programs/pressure.ll", X86, "-O1"],
      [FOLDS, ARM, "-O2"],
    ];
    for (const words of runs) {
      const expected = `\n${legato(["compile", "--emit=asm", ...words])}\n`;
      const functions = await survey(await open(words));
      assert.ok(functions.length > 0);
      for (const { name, listing, gaps } of functions) {
        assert.ok(expected.includes(`${name}:\n${listing}\n`), `${name} of ${words}`);
        assert.deepEqual(gaps, [], `${name} of ${words}`);
      }
    }
    const { bytes } = (await survey(await open([FOLDS, X86])))[1];
    const source = legato(["compile", "--stop-after=read", FOLDS, X86]);
    assert.ok(legato(["compile", "-", X86, "-o-"], source).includes(Buffer.from(bytes, "hex")));
  });

  it("quotes standard input in each language", async () => {
    const inputs = [
      "fn f(x: i64) -> i64 {\n    return x + 77;\n}",
      "define i64 @f(i64 %x) {\n  %y = add i64 %x, 77\n  ret i64 %y\n}",
      "func @f(%0: i64) -> i64 {\nbb.0:\n  %1:_(i64) = G_CONSTANT 77\n  %2:_(i64) = G_ADD %0, %1\n  G_RET %2\n}",
    ];
    for (const input of inputs) {
      const page = await open(["-", X86, "-O1"], { input });
      assert.deepEqual(await rows(page, "source"), input.split("\n"));
      await row(page, "source", "77").click();
      assert.match((await rows(page, "encode", ".marked"))[0], /0x4d/);
    }
  });

  it("leaves the user's text as text", async () => {
    const name = "</script><!--<script>'&amp;</title><b>%1#,:";
    const lines = [`define i64 @"${name}"(i64 %x) {`, `\t%y = add i64 %x, 1 ; "${name}" é`, "\tret i64 %y", "}"];
    const path = file("<b>&lt;\"'<!--.ll", `\ufeff${lines.join("\r\n")}\r\n`);
    const page = await open([path, X86], { at: `function=${encodeURIComponent(name)}` });
    await row(page, "source", "add").click();
    assert.deepEqual(await rows(page, "source"), lines);
    assert.deepEqual(await rows(page, "source", ".marked"), [lines[1]]);
    assert.equal(await page.locator("#open-functions").textContent(), name);
    assert.ok((await page.title()).startsWith(path));
    assert.equal(await page.locator("b").count(), 0);
  });

  it("shows C, with the lines of its debug information", async () => {
    const lines = ["int scale(int x)", "{", "    return times(x);", "}"];
    const callee = "static int times(int x) { return x * 77; }";
    const source = file("scale.c", [callee, ...lines].join("\n"));
    const translate = (/** @type {string} */ form) => legato(["cc", X86, "-O2", "-g", "-emit-llvm", form, source, "-o", "-"]);
    for (const form of ["-S", "-c"]) {
      const page = await open(["-", "-O1", "-g"], { input: translate(form) });
      assert.deepEqual(await rows(page, "source", ".line"), [...lines, callee]);
      await row(page, "encode", "imul").click();
      assert.deepEqual(await rows(page, "source", ".marked"), [lines[2], callee]);
      assert.equal(await page.locator("#pass-input").count(), form === "-S" ? 1 : 0);
    }
    const page = await open(["-", "-O1"], { input: translate("-c") });
    assert.deepEqual(await columns(page), ["read", "legalize", "select", "encode"]);
  });

  it("says so if a function gets no code, or there is none", async () => {
    const input = "define internal i64 @unused(i64 %x) {\n  ret i64 %x\n}\n";
    const page = await open(["-", X86, "-O2"], { input });
    await row(page, "source", "ret").click();
    assert.match(String(await page.locator("#forward").textContent()), /the function gets no code/);
    await open(["-", X86], { input: "declare void @f()\n" });
    assert.match(String(await page.locator(".problem").textContent()), /defines no function/);
  });

  it("reports an error of a late pass at its place", () => {
    const input = 'define void @f() {\n  call void asm "", "{nonsense}"(i32 1)\n  ret void\n}\n';
    assert.throws(() => legato(["explain", "-", X86, "--html", "-"], input), /<stdin>:2:/);
  });
}
