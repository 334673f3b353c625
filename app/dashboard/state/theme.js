// Light or dark: as the system has it, until the button says otherwise.

import { useState } from "preact/hooks";
import { useEvent } from "./events.js";

const ITEM = "assaycast-theme";
const CHANGED = "theme-changed";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement.dataset;

/** @type {() => void} */
function applyTheme() {
  root.theme = localStorage.getItem(ITEM) ?? (system.matches ? "dark" : "light");
  dispatchEvent(new Event(CHANGED));
}

/** @type {() => void} */
export function toggleTheme() {
  localStorage.setItem(ITEM, root.theme === "dark" ? "light" : "dark");
  applyTheme();
}

/**
 * The theme's name. The component is drawn again when it changes.
 * @type {() => string | undefined}
 */
export function useTheme() {
  const [theme, setTheme] = useState(root.theme);
  useEvent(window, CHANGED, () => setTheme(root.theme));
  return theme;
}

system.addEventListener("change", applyTheme);
applyTheme();
