// store.js SCENE [PORT]: a server that also does what the scene says.
const crypto = require("crypto");
const fs = require("fs");

const catalogue = JSON.stringify("x").padStart(2e7);

function price() {
  let total = 0;
  for (const end = Date.now() + 300; Date.now() < end; ) total++;
  return total;
}

function importCatalogue() {
  for (const end = Date.now() + 300; Date.now() < end; ) JSON.parse(catalogue);
}

function makeThumbnail() {
  require("child_process").execFileSync("sleep", ["0.3"]);
}

function checkAddress() {
  return /^(\w+\s?)+$/.test("a".repeat(80) + "!");
}

function hashPassword() {
  crypto.pbkdf2("secret", "salt", 1e6, 32, "sha256", hashPassword);
}

function reindex() {
  for (const end = Date.now() + 5; Date.now() < end; );
  setImmediate(reindex);
}

const scenes = {
  yielding: reindex,
  loop: () => setInterval(price, 900),
  parse: () => setInterval(importCatalogue, 900),
  child: () => setInterval(makeThumbnail, 900),
  regexp: () => setImmediate(checkAddress),
  hashing: () => Array.from({ length: 8 }, hashPassword),
  "one-hash": hashPassword,
  fifos: () => Array.from({ length: 4 }, () => fs.readFile("fifo", () => {})),
  ticking: () => setInterval(() => JSON.stringify(process.memoryUsage()), 20),
};

if (process.argv[3]) require("http").createServer().listen(process.argv[3], "127.0.0.1");
scenes[process.argv[2]]();
console.log("ready");
