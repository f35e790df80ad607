// Keys, and search as you type. Every page also works without this script.

function moveToRow(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const here = rows.indexOf(document.activeElement);
  rows[here < 0 ? 0 : here + step]?.focus();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select");
  // Some keyboards need AltGr, which counts as Ctrl and Alt, for a bracket.
  if (event.metaKey || event.ctrlKey !== event.altKey) return;
  const button = document.querySelector(`[data-key="${CSS.escape(event.key ?? "")}"]`);
  if (event.key === "ArrowDown" && event.target.type === "search") moveToRow(1);
  else if (isTyping) return;
  else if (event.key === "/") document.querySelector("[type=search]").focus();
  else if (event.key === "j") moveToRow(1);
  else if (event.key === "k") moveToRow(-1);
  else if (button) button.click();
  else return;
  event.preventDefault();
});

const search = document.querySelector("form[data-live]");
let pause;
let asked;

async function showMatches() {
  const address = (asked = `?${new URLSearchParams(new FormData(search))}`);
  const html = await (await fetch(address)).text();
  const page = new DOMParser().parseFromString(html, "text/html");
  if (address !== asked) return;
  if (!page.querySelector("#results")) return location.assign(address);
  for (const part of ["#results", ".days"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  history.replaceState(null, "", address);
}

search?.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(showMatches, 120);
});
