import { delay } from "../src/retry.mjs";

for (const [attempt, want] of [[0, 250], [3, 2000], [12, 30000]]) {
  const got = delay(attempt);
  if (got === want) {
    console.log(`ok    attempt ${attempt} waits ${want} ms`);
  } else {
    console.log(`FAIL  attempt ${attempt} waits ${got} ms, want ${want}`);
    process.exitCode = 1;
  }
}
