// A ticker's chart: panels of price, mood, posts and forecasts, on one time axis.

const data = JSON.parse(document.querySelector("#chart-data").textContent);
const chart = document.querySelector("#chart");
const { sessions, prices, gaps, spikes, forecasts } = data;
const DAY = 86_400_000;
const timeOf = (text) => Date.parse(text.slice(0, 10));
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
const colour = (name) => getComputedStyle(chart).getPropertyValue(`--${name}`).trim();

function panels() {
  const line = (name, width) => ({ mode: "lines", line: { color: colour(name), width } });
  const dots = (marker) => ({ mode: "markers", marker: { size: 5, ...marker } });
  const signOf = (value, zero = 0) => colour(value === null ? "faint" : value > zero ? "green" : "red");
  const hover = (label, form) => ({ hovertemplate: `${label} %{y:${form}}<extra></extra>` });
  const posts = { x: sessions.session, y: sessions.posts };
  const forecast = { x: forecasts.session, y: forecasts.forecast };
  const all = [
    {
      title: "Adjusted close",
      height: 3,
      traces: [{ x: prices.session, y: prices.adj_close, ...line("ink", 1.5), ...hover("Close", ",.2f") }],
    },
    {
      title: "Mood",
      height: 2,
      centre: 0,
      traces: [
        {
          x: sessions.session,
          y: sessions.mood,
          ...dots({
            color: sessions.mood.map((mood) => signOf(mood)),
            opacity: sessions.posts.map((count) => 0.15 + (0.7 * count) / (count + 10)),
            line: { width: 0 },
          }),
          ...hover("Mood", "+.2f"),
        },
        { x: sessions.session, y: sessions.trend, ...line("blue", 1.5), hoverinfo: "skip" },
      ],
    },
    {
      title: "Posts",
      height: 2,
      floor: 0,
      traces: [
        { ...posts, type: "bar", width: 0.85 * DAY, marker: { color: colour("sky"), line: { width: 0 } }, ...hover("Posts", ",") },
        { x: spikes.session, y: spikes.posts, ...dots({ color: colour("orange"), size: 8 }), hoverinfo: "skip" },
      ],
    },
    {
      title: "Forecast",
      height: 2,
      centre: data.is_continuous ? 0 : 0.5,
      format: data.is_continuous ? "" : ".0%",
      traces: data.is_continuous
        ? [
            { ...forecast, ...line("blue", 1.2), ...hover("Forecast", "+.3f") },
            { ...forecast, y: forecasts.outcome, ...dots({ color: colour("faint"), size: 3 }), ...hover("Happened", "+.3f") },
          ]
        : [{ ...forecast, ...dots({ color: forecasts.outcome.map((yes) => signOf(yes)), size: 4 }), ...hover("Forecast", ".1%") }],
    },
  ];
  return all.filter((panel) => panel.traces[0].x.length);
}

// A panel's scale follows the values that are in view.
function scaleOf(panel, [first, last]) {
  let [low, high] = [Infinity, -Infinity];
  for (const { x, y } of panel.traces) {
    y.forEach((value, place) => {
      if (value === null || x[place] < first || x[place] > last) return;
      [low, high] = [Math.min(low, value), Math.max(high, value)];
    });
  }
  const anchor = panel.centre ?? panel.floor;
  if (anchor !== undefined) [low, high] = [Math.min(low, anchor), Math.max(high, anchor)];
  if (low > high) return [0, 1];
  const margin = (high - low || 1) * 0.08;
  return [panel.floor ?? low - margin, high + margin];
}

function shapes() {
  const band = { xref: "x", yref: "paper", y0: 0, y1: 1, layer: "below" };
  const noon = (day, offset) => new Date(timeOf(day) + offset * DAY).toISOString();
  const outages = gaps.first.map((first, place) => ({
    ...band,
    name: "gap",
    type: "rect",
    x0: noon(first, -0.5),
    x1: noon(gaps.last[place], 0.5),
    fillcolor: colour("red"),
    opacity: 0.2,
    line: { width: 0 },
  }));
  const dotted = { color: colour("grey"), width: 1, dash: "dot" };
  const marked = { ...band, type: "line", x0: data.marked, x1: data.marked, line: dotted };
  return data.marked ? [...outages, marked] : outages;
}

function draw() {
  const shown = panels();
  const space = 0.055;
  const unit = (1 - space * shown.length) / shown.reduce((sum, panel) => sum + panel.height, 0);
  const layout = {
    margin: { l: 44, r: 8, t: 4, b: 36 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("grey"), family: getComputedStyle(chart).fontFamily, size: 12 },
    showlegend: false,
    // On a touch screen, a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    hovermode: "x unified",
    hoversubplots: "axis",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line"), font: { color: colour("ink") } },
    shapes: shapes(),
    annotations: [],
    xaxis: {
      type: "date",
      range: [...view],
      anchor: "free",
      position: 0,
      showgrid: false,
      ticks: "outside",
      tickcolor: colour("line"),
      hoverformat: "%a %-d %b %Y",
      spikecolor: colour("faint"),
      spikethickness: -1,
    },
  };
  let top = 1;
  const traces = shown.flatMap((panel, place) => {
    const number = place ? place + 1 : "";
    top -= space;
    layout.annotations.push({
      text: panel.title,
      font: { color: colour("ink"), weight: 600 },
      ...{ xref: "paper", x: 0, xanchor: "left", yref: "paper", y: top, yanchor: "bottom" },
      showarrow: false,
    });
    layout[`yaxis${number}`] = {
      domain: [Math.max(0, top - panel.height * unit), top],
      range: scaleOf(panel, view),
      fixedrange: true,
      nticks: 5,
      tickformat: panel.format,
      gridcolor: colour("rule"),
      zerolinecolor: colour("line"),
    };
    top -= panel.height * unit;
    return panel.traces.map((trace) => ({ ...trace, yaxis: `y${number}` }));
  });
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  return Plotly.react(chart, traces, layout, config);
}

// The zoom is part of the address.
function zoomTo(first, last) {
  view = [dayOf(first), dayOf(Math.max(last, first + 2 * DAY))];
  const address = new URL(location);
  address.searchParams.set("from", view[0]);
  address.searchParams.set("to", view[1]);
  history.replaceState(null, "", address);
  draw();
}

// A stray post or a long price history must not squeeze the feed into a corner.
const fed = sessions.session.filter((_, place) => sessions.posts[place] !== null);
const span = fed.length ? fed : sessions.session;
const whole = [timeOf(span[0]) - 2 * DAY, timeOf(span.at(-1)) + 2 * DAY];
const wanted = ["from", "to"].map((name) => timeOf(new URL(location).searchParams.get(name) ?? ""));
let view = (wanted[0] < wanted[1] ? wanted : whole).map(dayOf);

draw().then(() => {
  chart.on("plotly_relayout", (change) => {
    if (change["xaxis.range[0]"]) zoomTo(timeOf(change["xaxis.range[0]"]), timeOf(change["xaxis.range[1]"]) + DAY);
  });
  chart.on("plotly_click", ({ points }) => {
    const point = points.find((each) => each.data.type === "bar");
    if (point) location.assign(`${data.posts_address}&date=${point.x.slice(0, 10)}`);
  });
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

document.querySelector(".zoom").addEventListener("click", ({ target }) => {
  const [first, last] = view.map(timeOf);
  const { days, pan } = target.dataset;
  if (pan) zoomTo(first + (pan * (last - first)) / 2, last + (pan * (last - first)) / 2);
  else if (days === "0") zoomTo(...whole);
  else if (days) {
    const end = data.marked ? Math.min(whole[1], timeOf(data.marked) + (days * DAY) / 2) : whole[1];
    zoomTo(end - days * DAY, end);
  }
});
