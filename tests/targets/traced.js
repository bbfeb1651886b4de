// traced.js TIER [worker|ADDON]: runs a chain of calls until V8 has compiled it so. It then prints
// its own stack as JSON, and waits at that same line.
const { writeSync } = require("fs");
const { Worker, isMainThread } = require("worker_threads");

const FLAGS = {
  interpreter: "--no-sparkplug --no-maglev --no-opt --no-turbofan",
  sparkplug: "--sparkplug --always-sparkplug --no-maglev --no-opt --no-turbofan",
  maglev: "--no-turbofan",
  turbofan: "--no-maglev",
  deoptimized: "",
};
const settings = { step: 1 };

function trace() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, calls) =>
    calls.map((call) => [call.getFunctionName(), call.getFileName(), call.getLineNumber()]);
  return JSON.stringify(new Error().stack.slice(1).filter((call) => call[1])) + "\n";
}

function rest() {
  const forever = new Int32Array(new SharedArrayBuffer(4));
  if (process.argv[2] === "deoptimized") settings.step = 1.5;
  return writeSync(1, "ready\n" + trace()) + Atomics.wait(forever, 0, 0);
}

function innermost(job, n) {
  const before = n + settings.step;
  return job(before) + 1;
}

class Till {
  größe(job, n) {
    const doubled = n * 2;
    return innermost(job, doubled) + settings.step;
  }
}

const till = new Till();

function throughBuiltin(job, n) {
  return [n].map((item) => {
    const next = item + 1;
    return till.größe(job, next);
  })[0];
}

function recurse(job, depth) {
  if (depth > 0) return recurse(job, depth - 1) + 1;
  return throughBuiltin(job, depth) + 1;
}

const addon = process.argv[3]?.endsWith(".node") && require(process.argv[3]);

function throughAddon(job, depth) {
  return addon(function calledBack() {
    return recurse(job, depth) + 1;
  });
}

const start = addon ? throughAddon : recurse;

// The compiler works beside this, so the turns of the loop give it the time.
function warmUp(rounds) {
  const jobs = [(n) => n, (n) => -n, (n) => n + 1];
  for (let i = 0; i < 3000; i++) start(jobs[i % jobs.length], 3);
  if (rounds > 0) setTimeout(warmUp, 5, rounds - 1);
  else start(rest, 3);
}

if (isMainThread)
  for (const flag of FLAGS[process.argv[2]].split(" ")) require("v8").setFlagsFromString(flag);
if (isMainThread && process.argv[3] === "worker")
  new Worker(__filename, { argv: process.argv.slice(2) });
else warmUp(30);
