// Runs all browser tests of the viewer, in one browser.

import { after, afterEach, describe } from "node:test";
import { assertNoProblems, close } from "./browser.js";
import { testControls } from "./controls.js";
import { testInputs } from "./inputs.js";
import { testSteps } from "./steps.js";

describe("the viewer", () => {
  afterEach(assertNoProblems);
  after(close);
  testSteps();
  testControls();
  testInputs();
});
