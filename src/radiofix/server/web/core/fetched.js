// Data that only one view needs.

import { attempt } from "./actions.js";

/**
 * Wrap `load` so that a view can ask for its result while drawing. It runs again whenever the arguments
 * change, and the answer is undefined until it is there.
 */
export function fetched(load) {
  let wanted, result;
  return (...args) => {
    const key = JSON.stringify(args);
    if (key !== wanted) {
      wanted = key;
      result = undefined;
      attempt(async () => {
        const loaded = await load(...args);
        if (key === wanted) result = loaded;
      });
    }
    return result;
  };
}
