// A drawing that is wider than the page can be seen whole, or closer.
for (const drawing of document.querySelectorAll(".drawings > div")) {
  const natural = parseFloat(drawing.style.getPropertyValue("--width"));
  if (natural < 800) continue;
  const controls = Object.assign(document.createElement("p"), { className: "zoom" });
  const widths = {
    "Show all": () => drawing.parentElement.clientWidth,
    "Zoom out": () => Math.max(drawing.clientWidth / 1.3, drawing.parentElement.clientWidth),
    "Zoom in": () => Math.min(drawing.clientWidth * 1.3, 3 * natural),
  };
  for (const [textContent, width] of Object.entries(widths)) {
    const onclick = () => (drawing.style.width = `${width()}px`);
    controls.append(Object.assign(document.createElement("button"), { type: "button", textContent, onclick }));
  }
  drawing.parentElement.before(controls);
}
