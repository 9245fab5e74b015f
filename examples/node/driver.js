// A driver in JavaScript: one JSON line in, one JSON line out. Anything else goes to standard error.
const readline = require("node:readline");

class Quota {
  constructor(limit) {
    Object.assign(this, { limit, used: 0, picked: new Set(), running: new Set() });
  }

  Pick(job) {
    this.picked.add(job);
  }

  Admit(job) {
    this.picked.delete(job);
    if (this.used < this.limit) {
      this.running.add(job);
      this.used += 1;
    }
  }

  Finish(job) {
    if (!this.running.delete(job)) return { refused: true };
    this.used -= 1;
  }
}

let quota;

function answer(request) {
  if (request.call === "new") {
    quota = new Quota(request.constants.Limit);
    return { actions: ["Pick", "Admit", "Finish"] };
  }
  return quota[request.action](...request.args);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const reply = answer(JSON.parse(line));
  const state = { picked: [...quota.picked], running: [...quota.running], used: quota.used };
  console.log(JSON.stringify({ ...reply, state }));
});
