// Light or dark: as the system has it, until the button says otherwise.

const THEME = "assaycast-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function watchTheme(button, changed) {
  const root = document.documentElement.dataset;
  function apply() {
    root.theme = localStorage.getItem(THEME) ?? (system.matches ? "dark" : "light");
    button.textContent = root.theme === "dark" ? "Light" : "Dark";
    changed();
  }
  button.addEventListener("click", () => {
    localStorage.setItem(THEME, root.theme === "dark" ? "light" : "dark");
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
