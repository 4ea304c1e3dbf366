// What a click on an instruction shows.

import assert from "node:assert/strict";
import { it } from "node:test";
import { ARM, FOLDS, X86, assertInOrder, legato, open, row, rows, steps } from "./browser.js";

export function testSteps() {
  it("shows each rule that explain has, with its pass and its artifacts, down to the bytes", async () => {
    const page = await open([FOLDS, X86, "-O1"]);
    await row(page, "source", "udiv").click();
    const forward = await steps(page, "forward");
    const explained = String(legato(["explain", FOLDS, X86, "-O1"]));
    const division = explained.slice(explained.indexOf("= G_UDIV"), explained.indexOf("; %z ="));
    const rules = [...division.matchAll(/=> (.*)/g)].map((match) => match[1]);
    assert.ok(rules.length > 5);
    assertInOrder(forward, rules.map((rule) => new RegExp(rule.replace(/[().]/g, "\\$&"))));
    assertInOrder(forward, [
      /prelegalize-combine \| combine \(divide_unsigned\)/,
      /legalize \| narrow to words/,
      /encode \| mul \w+ \| 4[89]f7e[0-7]/,
      /G_MERGE_VALUES .* \| artifact \| /,
    ]);

    await row(page, "encode", /^mul /).click();
    assertInOrder(await steps(page, "backward"), [
      /udiv i37/,
      /read \| .* G_UDIV/,
      /legalize \| widen type 0 to i128 \(widen_scalar in baseline.rs:\d+\)/,
      /made \| .* G_TRUNC .* \| artifact/,
      /lost \| .* G_ZEXT/,
      /select \| mul %/,
      /allocate \| mul r/,
    ]);
  });

  it("marks an instruction's own chain, and not the rest of its line", async () => {
    const page = await open(["examples/modpow.toy", X86]);
    await row(page, "encode", /^adc /).click();
    assert.equal((await rows(page, "encode", ".marked")).length, 1);
    assert.match(String(await rows(page, "legalize", ".marked")), /^[^=]*= G_UADDE [^=]*$/);
    assert.match(String(await rows(page, "read", ".marked")), /^[^=]*= G_MUL [^=]*$/);
    assert.match(String(await rows(page, "source", ".marked")), /^ *return \(a as u512/);

    await row(page, "read", "G_MUL").click();
    const marked = await rows(page, "encode", ".marked");
    assert.ok(marked.some((text) => text.startsWith("mul ")));
    assert.ok(!marked.some((text) => /^(call|ret|push)/.test(text)), String(marked));
  });

  it("says what an instruction was folded into", async () => {
    const page = await open([FOLDS, X86, "-O0"]);
    for (const [generic, machine] of [["G_ICMP", "cmp"], ["G_CONSTANT 7", "cmp"], ["G_PTR_ADD", "mov"]]) {
      const folded = row(page, "legalize", generic);
      assert.match(String(await folded.textContent()), new RegExp(`folded into ${machine}`));
      await folded.click();
      assertInOrder(await steps(page, "forward"), [/select \| folded into/, new RegExp(`encode \\| ${machine}`)]);
      assert.ok((await rows(page, "encode", ".marked"))[0].startsWith(machine));
    }
    await row(page, "encode", /^cmp /).click();
    const backward = await steps(page, "backward");
    assert.match(backward, /G_ICMP .* \| folded into its reader/);
    assert.match(backward, /G_CONSTANT 7 \| folded into its reader as an immediate/);
  });

  it("follows an extension into the load that does it, on both targets", async () => {
    for (const [target, load] of [[X86, "movsx"], [ARM, "ldrsb"]]) {
      const page = await open([FOLDS, target, "-O1"]);
      for (const line of ["sext i8", "load i8", "getelementptr"]) {
        await row(page, "source", line).click();
        assert.ok((await rows(page, "encode", ".marked"))[0]?.startsWith(load), line);
      }
    }
  });

  it("gives both halves of a product to the one multiplication, and each carry its own addition", async () => {
    const page = await open([FOLDS, X86, "-O1"], { at: "function=product" });
    for (const [generic, machine] of [["G_MUL ", "mul"], ["G_UMULH", "mul"], ["G_UADDO", "add"], ["G_UADDE", "adc"]]) {
      await row(page, "legalize", generic).click();
      const marked = await rows(page, "select", ".marked");
      assert.deepEqual(marked.map((text) => text.split(" ")[0]), [machine]);
    }
  });

  it("says why the allocator and the frame have added a row", async () => {
    const page = await open([FOLDS, X86, "-O1"], { at: "function=spills" });
    /** @type {[string, RegExp][]} */
    const reasons = [
      ["prologue", /the prologue makes room for slots and spills/],
      ["spill", /allocate \| spill %\d+ to the stack: \w+/],
      ["rematerialization", /G_CONSTANT 5[^]*rematerialize %\d+ in rdi.*calling convention/],
      ["reload", /reload %\d+ from the stack into xmm0: the calling convention[^]*it goes before \| return/],
      ["epilogue", /G_RET[^]*the epilogue takes the frame down/],
    ];
    for (const [kind, reason] of reasons) {
      await row(page, "encode", kind).click();
      assert.match(await steps(page, "backward"), reason);
    }
    await page.goto(page.url().replace(/#.*/, "#function=folds"));
    await row(page, "encode", "push rbx").click();
    assert.match(await steps(page, "backward"), /the prologue saves rbx/);
    await row(page, "encode", /^mov rdi, .*move/).click();
    assert.match(await steps(page, "backward"), /move %\d+ to rdi: the calling convention wants it there/);
  });

  it("keeps inline assembly apart from the instruction at the same offset", async () => {
    const page = await open([FOLDS, X86, "-O1"], { at: "function=assembly" });
    await row(page, "encode", "nop").click();
    assert.match(String(await rows(page, "source", ".marked")), /^[^,]* asm "nop"/);
    await row(page, "encode", /^xor/).click();
    assert.deepEqual(await rows(page, "source", ".marked"), ["  %s = xor i64 %r, 5"]);
  });

  it("follows inlined code through the rounds of -O2, to the call and to the callee's line", async () => {
    const input = "fn triple(x: i64) -> i64 {\n    return x ^ 333;\n}\nfn main() {\n    print(triple(getpid() as i64));\n}\n";
    const page = await open(["-", X86, "-O2"], { at: "function=main", input: `${input}extern fn getpid() -> i32;\n` });
    await row(page, "encode", /^xor .*0x14d/).click();
    assertInOrder(await steps(page, "backward"), [/print\(triple/, /G_CALL @triple/, /inline \| inline/, /return x \^ 333/]);
    assert.deepEqual(await rows(page, "source", ".marked"), ["    print(triple(getpid() as i64));", "    return x ^ 333;"]);
  });
}
