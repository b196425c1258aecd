const BASE_MS = 250;

// How long to wait before the given attempt, counted from 0.
export function delay(attempt) {
  return BASE_MS * 2 ** attempt;
}
