// Spins at the end of a known recursion.
function spin() {
  console.log("ready");
  for (let i = 0; ; i++) if (i < 0) return i; /* at:spin */
}

function recurse(depth) {
  return depth ? recurse(depth - 1) + 1 : spin() + 1;
}

recurse(20);
