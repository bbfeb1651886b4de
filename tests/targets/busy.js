// busy.js MODE: keeps Node at one kind of work.
const modes = {};
const ready = () => require("fs").writeSync(1, "ready\n");

// A chain of calls whose every stack is known. It allocates, so that its functions move.
const CHAIN = `
function fifth(n) { return String(n).length + new Array(n & 7).length; }
const steps = [0, 1, 2].map((k) => function fourth(n) { return fifth(n + k) + 1; });
function third(n) { return steps[n % 3](n) + 1; }
function second(n) { return [n].map(third)[0]; }
function first(n) { return second(n) + 1; }
(function run(count) { for (let i = 0; i < count; i++) first(i); })`;
const compile = (round) =>
  require("vm").runInThisContext(`{ /* ${round} */${CHAIN} }`, { filename: "chain.js" });

modes.calls = () => {
  const run = compile(0);
  for (ready(); ; ) run(1e6);
};

// Each round has functions of its own, so code is compiled, moved and freed all the time.
modes.recompile = () => {
  ready();
  for (let round = 0; ; round++) {
    compile(round)(2e5);
    if (round % 4 === 0) global.gc();
  }
};

// It makes no calls, so the interpreter has its place only in a register.
modes.add = () => {
  let sum = 0;
  ready();
  for (;;) {
    sum = (((((sum + 1) ^ 2) + 3) ^ 4) + 5) & 255; // at:add
  }
};

function load(text) {
  return JSON.parse(text); // at:load
}

modes.parse = () => {
  const text = JSON.stringify("x".repeat(1e3)).padStart(1e7);
  for (ready(); ; ) load(text);
};

function validate(address) {
  return /^([a-z]+)+@shop$/.test(address); // at:validate
}

// V8 interprets an expression the first time, and compiles it after that.
modes.regexp = () => {
  for (let i = 0; i < Number(process.argv[3]); i++) validate("me@shop");
  ready();
  validate("a".repeat(80));
};

modes.churn = () => {
  const cache = new Array(1e6).fill(null);
  ready();
  for (let i = 0; ; i = (i + 7919) % cache.length) cache[i] = { i }; // at:churn
};

modes[process.argv[2]]();
