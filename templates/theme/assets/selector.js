// Pick a data set and a time budget; show the most accurate measured model that fits in it, and its code.
(() => {
  const root = document.querySelector("[data-selector]");
  const datasets = Object.fromEntries(JSON.parse(root.dataset.selector));
  const language = document.documentElement.lang;
  const [select, slider, plot] = ["select", "input", "svg"].map((tag) => root.querySelector(tag));
  const formatNumber = (value, options) => value.toLocaleString(language, options);
  const formatPercent = (value, digits = 1) =>
    formatNumber(value, { style: "percent", minimumFractionDigits: digits, maximumFractionDigits: digits });
  const formatDuration = (seconds) =>
    formatNumber(seconds < 1 ? 1000 * seconds : seconds, { maximumSignificantDigits: 2 }) + (seconds < 1 ? " ms" : " s");
  const FRAME = { left: 48, right: 410, top: 10, bottom: 196 };
  const MARKER_PATHS = {
    exact: "m-3.5-3.5h7v7h-7z",
    nystroem: "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    random: "m0-4.5l4.5 8h-9z",
  };
  // One time axis serves all data sets, so that changing the data set keeps the budget.
  const logTimes = Object.values(datasets).flatMap((models) => models.map((model) => Math.log10(model.seconds)));
  const [minLogTime, maxLogTime] = [Math.min(...logTimes) - 0.1, Math.max(...logTimes) + 0.1];
  const getX = (seconds) =>
    FRAME.left + ((FRAME.right - FRAME.left) * (Math.log10(seconds) - minLogTime)) / (maxLogTime - minLogTime);

  function appendShape(tag, attributes, text = "") {
    const shape = plot.appendChild(document.createElementNS(plot.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
  }

  function drawPlot(models, budget, best) {
    const { left, right, top, bottom } = FRAME;
    const accuracies = models.map((model) => model.accuracy);
    const [minAccuracy, maxAccuracy] = [Math.min(...accuracies), Math.max(...accuracies)];
    const getY = (accuracy) => bottom - 8 - ((bottom - top - 16) * (accuracy - minAccuracy)) / (maxAccuracy - minAccuracy);

    plot.replaceChildren();
    appendShape("rect", { class: "within-budget", x: left, y: top, width: Math.max(0, getX(budget) - left), height: bottom - top });
    for (const accuracy of [minAccuracy, (minAccuracy + maxAccuracy) / 2, maxAccuracy]) {
      appendShape("line", { x1: left, x2: right, y1: getY(accuracy), y2: getY(accuracy) });
      appendShape("text", { x: left - 4, y: getY(accuracy) + 4, "text-anchor": "end" }, formatPercent(accuracy));
    }
    for (let power = Math.floor(minLogTime); power <= maxLogTime; power++) {
      for (const tick of [1, 3].map((step) => step * 10 ** power)) {
        if (getX(tick) < left || getX(tick) > right - 12) continue;
        appendShape("text", { x: getX(tick), y: bottom + 16, "text-anchor": "middle" }, formatDuration(tick));
      }
    }
    for (const { family, seconds, accuracy } of models) {
      const path = `M${getX(seconds)} ${getY(accuracy)}${MARKER_PATHS[family]}`;
      appendShape("path", { class: family, d: path, opacity: seconds <= budget ? 1 : 0.3 });
    }
    if (best) appendShape("circle", { class: "best", cx: getX(best.seconds), cy: getY(best.accuracy), r: 8 });
  }

  function updateView() {
    const models = datasets[select.value];
    const budget = 10 ** (minLogTime + ((maxLogTime - minLogTime) * slider.value) / slider.max);
    const best = models
      .filter((model) => model.seconds <= budget)
      .sort((a, b) => b.accuracy - a.accuracy || a.seconds - b.seconds)[0];

    drawPlot(models, budget, best);
    slider.setAttribute("aria-valuetext", formatDuration(budget));
    for (const line of root.querySelectorAll("[data-dataset]")) line.hidden = line.dataset.dataset !== select.value;
    root.querySelector(".none").hidden = Boolean(best);
    for (const element of root.querySelectorAll("dl, .highlight")) element.hidden = !best;
    const outputs = best && {
      method: best.name[language],
      // The exact SVM on all rows has no random seed, hence no interval.
      accuracy:
        formatPercent(best.accuracy, 2) +
        (best.margin ? ` ± ${formatNumber(100 * best.margin, { maximumSignificantDigits: 2 })}` : ""),
      seconds: formatDuration(best.seconds),
      rows: formatNumber(best.rows),
      code: best.code,
    };
    for (const [name, text] of Object.entries({ budget: formatDuration(budget), ...outputs })) {
      root.querySelector(`[data-output=${name}]`).textContent = text;
    }
  }

  select.append(...Object.keys(datasets).map((name) => new Option(name)));
  root.addEventListener("input", updateView);
  // Going back in history restores the controls without an input event, in Chromium just after pageshow.
  addEventListener("pageshow", () => setTimeout(updateView));
  updateView();
  root.hidden = false;
  document.querySelector(".selector-fallback").hidden = true;
})();
