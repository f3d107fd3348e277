// The explorer of C and γ. Its data and labels are embedded in the page, so it also works over file://.
(() => {
  const explorer = document.querySelector(".moons");
  const data = JSON.parse(explorer.dataset.moons);
  const svg = explorer.querySelector("svg");
  const sliders = [...explorer.querySelectorAll("input")];
  const BOUND_STATUS_CLASSES = { 0: "zero", f: "free", C: "bound" };

  const formatNumber = (value, options) => value.toLocaleString(document.documentElement.lang, options);
  const setOutputText = (name, text) => (explorer.querySelector(`[data-output=${name}]`).textContent = text);

  function appendShape(parent, tag, attributes) {
    const element = parent.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }

  const [left, right, bottom, top] = data.plot_bounds;
  svg.setAttribute("viewBox", `${left} ${-top} ${right - left} ${top - bottom}`);
  const plotGroup = appendShape(svg, "g", { transform: "scale(1 -1)" });
  const points = data.points.map(([x, y], row) => {
    const group = appendShape(plotGroup, "g", { transform: `translate(${x} ${y})` });
    return data.labels[row] > 0
      ? appendShape(group, "rect", { x: -3.6, y: -3.6, width: 7.2, height: 7.2 })
      : appendShape(group, "circle", { r: 4 });
  });
  const lines = ["margins", "boundary"].map((name) => [name, appendShape(plotGroup, "path", { class: name })]);

  function updateView() {
    for (const slider of sliders) {
      const text = formatNumber(data[slider.name][slider.value]);
      slider.setAttribute("aria-valuetext", text);
      setOutputText(slider.name, text);
    }
    const [C, gamma] = sliders.map((slider) => slider.valueAsNumber);
    const model = C * data.gamma.length + gamma;
    const boundStatuses = [...data.bound_statuses[model]].map((letter) => BOUND_STATUS_CLASSES[letter]);
    points.forEach((point, row) => point.setAttribute("class", boundStatuses[row]));
    for (const [name, line] of lines) line.setAttribute("d", data[name][model]);
    setOutputText("vectors", formatNumber(boundStatuses.filter((status) => status !== "zero").length));
    for (const name of ["train", "test", "holdout"]) setOutputText(name, formatNumber(data[name][model], { minimumFractionDigits: 3 }));
  }

  for (const slider of sliders) {
    slider.max = data[slider.name].length - 1;
    slider.value = data.initial_indices[slider.name];
    slider.addEventListener("input", updateView);
  }
  updateView();
  // Going back in history restores the sliders without an input event.
  addEventListener("pageshow", updateView);
  explorer.hidden = false;
  document.querySelector(".moons-fallback").hidden = true;
})();
