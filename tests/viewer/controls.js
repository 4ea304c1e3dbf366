// The layout, the colours, the keyboard and links.

import assert from "node:assert/strict";
import { it } from "node:test";
import { FOLDS, LAPTOP, X86, columns, open, row, rows, steps } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

/**
 * @param {Page} page
 * @param {...string} keys
 */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * WCAG's ratio of contrast between two colours, as the browser writes them.
 * @param {string[]} colours
 */
function contrast(colours) {
  const [first, second] = colours.map((colour) => {
    const [red, green, blue] = (colour.match(/[\d.]+/g) ?? []).map((text) => {
      const channel = Number(text) / 255;
      return channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4;
    });
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(first / second, second / first);
}

/**
 * The colours of each text and each mark on the page, with the background that lies behind it.
 * @param {Page} page
 */
function colours(page) {
  return page.evaluate(() => {
    /** @type {(element: Element) => string} */
    const behind = (element) => {
      const colour = getComputedStyle(element).backgroundColor;
      return colour.startsWith("rgba") && element.parentElement ? behind(element.parentElement) : colour;
    };
    const hasText = (/** @type {Element} */ element) =>
      element.checkVisibility() && [...element.childNodes].some((child) => child instanceof Text && child.data.trim());
    const texts = [...document.querySelectorAll("body *")].filter(hasText);
    const marked = [...document.querySelectorAll(".row.marked")];
    return {
      texts: texts.map((element) => [getComputedStyle(element).color, behind(element)]),
      markers: marked.map((element) => [getComputedStyle(element).borderLeftColor, behind(document.body)]),
      fills: marked.map((element) => [behind(element), behind(document.body)]),
    };
  });
}

export function testControls() {
  it("fits a laptop, and cuts off no operand", async () => {
    const page = await open(["examples/modpow.toy", X86]);
    assert.equal(await page.title(), "examples/modpow.toy · x86_64-linux-gnu · -O2");
    assert.match((await rows(page, "source"))[0], /^fn multiply\(/);
    await row(page, "legalize", "G_UADDE").click();
    const overflowing = await page.$$eval("html, #columns, .tools, .rows, #chain, .tree", (elements) =>
      elements.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.id + it.className),
    );
    assert.deepEqual(overflowing, []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollHeight), LAPTOP.height);
    assert.equal((await columns(page)).length, 4);
    for (const part of await page.locator(".rows, .tree").all()) {
      const box = await part.boundingBox();
      assert.ok(box && box.width >= 330 && box.height >= 250, JSON.stringify(box));
    }
  });

  it("has enough contrast in light and in dark", async () => {
    const page = await open([FOLDS, X86, "-O1"], { at: "passes=source,legalize,allocate,encode&compare=legalize:read" });
    await row(page, "source", "udiv").click();
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.emulateMedia({ colorScheme });
      const { texts, markers, fills } = await colours(page);
      assert.ok(texts.length > 100 && markers.length > 10);
      for (const pair of texts) assert.ok(contrast(pair) >= 4.5, `text: ${pair}`);
      for (const pair of markers) assert.ok(contrast(pair) >= 3, `marker: ${pair}`);
      if (colorScheme === "dark") assert.ok(contrast(fills[0]) >= 1.5 && contrast(fills[fills.length - 1]) >= 1.5);
    }
  });

  it("follows an instruction from the keyboard", async () => {
    const page = await open([FOLDS, X86, "-O0"]);
    await press(page, "Home", ...Array(6).fill("ArrowDown"));
    assert.match(String(await rows(page, "source", ".chosen")), /icmp slt/);
    await press(page, "ArrowRight", "Enter");
    assert.match(String(await rows(page, "legalize", ".chosen")), /G_ICMP/);
    await press(page, "1");
    assert.match(String(await rows(page, "legalize", ".chosen")), /G_SEXT/);
    await press(page, "c", "ArrowDown", "Enter");
    assert.match(String(await rows(page, "select", ".chosen")), /^movsx/);
    await press(page, "Escape", "ArrowRight", "End");
    assert.deepEqual(await rows(page, "encode", ".chosen"), ["ret"]);
    await press(page, "Escape");
    assert.equal(await page.locator(".marked").count(), 0);
    await press(page, "?");
    assert.ok(await page.locator("#help").isVisible());
  });

  it("chooses, widens and compares passes from the keyboard", async () => {
    const page = await open([FOLDS, X86, "-O1"]);
    await press(page, "x", "ArrowRight", "]");
    assert.deepEqual(await columns(page), ["legalize", "allocate", "encode"]);
    await press(page, "d");
    assert.ok((await rows(page, "allocate", ".removed")).some((text) => text.startsWith("cmp %")));
    assert.ok((await rows(page, "allocate", ".added")).some((text) => text.startsWith("cmp r")));
    assert.ok((await rows(page, "allocate", ":not(.added, .removed)")).includes("jl -> b1, b2"));
    await press(page, "w");
    const [narrow, wide] = await page.$$eval(".column", (all) => all.map((column) => column.clientWidth));
    assert.ok(wide > 1.9 * narrow);
    await press(page, "p", "ArrowLeft", "Enter");
    assert.deepEqual(await columns(page), ["legalize", "select", "allocate", "encode"]);
  });

  it("collapses the passes that changed nothing", async () => {
    const page = await open([FOLDS, X86, "-O1"]);
    const offered = () => page.locator("#passes button").allTextContents();
    assert.ok((await offered()).includes("sink") && !(await offered()).includes("merge-stores"));
    await page.getByText(/\d+ more changed nothing/).click();
    await page.getByRole("button", { name: "merge-stores" }).click();
    const lesson = await page.locator('[data-pass="merge-stores"] .lesson').textContent();
    assert.match(String(lesson), /^It changed nothing here\. \w+/);
  });

  it("filters the functions, and links to a place", async () => {
    const page = await open([FOLDS, X86, "-O1"]);
    await press(page, "f", "s");
    assert.deepEqual(await page.locator("#function-list .text").allTextContents(), ["folds", "spills", "assembly"]);
    await press(page, "ArrowDown", "Enter");
    await row(page, "legalize", "G_CONSTANT 5").click();
    await press(page, "d", "w");
    const view = async () => [
      await page.locator(".marked, .added, .wide h2").allTextContents(),
      await steps(page, "forward"),
    ];
    const before = await view();
    assert.match(page.url(), /#function=spills&compare=legalize:.*&wide=legalize&at=legalize:\d+$/);
    await page.reload();
    await page.waitForSelector(".chosen");
    assert.deepEqual(await view(), before);
    await page.goBack();
    await page.goBack();
    await row(page, "source", "@folds").waitFor();
    await page.goto(page.url().replace(/#.*/, "#function=product&passes=nothing&compare=encode:read&at=x:99999"));
    await row(page, "source", "@product").waitFor();
    assert.deepEqual(await columns(page), ["source", "legalize", "select", "encode"]);
  });

  it("makes only the rows of a long function that are in sight", async () => {
    const stores = Array.from({ length: 3000 }, (_, index) => `  store volatile i32 ${index}, ptr %p\n`);
    const page = await open(["-", X86, "-O0"], { input: `define void @f(ptr %p) {\n${stores.join("")}  ret void\n}\n` });
    await press(page, "End", "ArrowUp", "ArrowUp");
    assert.deepEqual(await rows(page, "encode", ".marked"), ["mov dword ptr [rdi], 0xbb7"]);
    const box = await page.locator('[data-pass="encode"] .marked').boundingBox();
    assert.ok(box && box.y > 0 && box.y < LAPTOP.height);
    assert.ok((await page.locator(".row").count()) < 3000);
  });
}
