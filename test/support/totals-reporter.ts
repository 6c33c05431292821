/** Ends the output with one plain line, for whatever reads a CI log. */
export default class TotalsReporter {
  onTestRunEnd(modules) {
    const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
    console.log(`${count("passed")} passed, ${count("failed")} failed`);
  }
}
