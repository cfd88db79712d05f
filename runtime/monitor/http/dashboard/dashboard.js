// Draws what the poller brings. What is wrong with the job is the server's to say, so that the page
// and `weir status` agree; the page adds only what it means that the server does not answer.

const noHistory = { elapsed_seconds: [], checkpoint_seconds: [], stages: [] };
const phaseLevels = { running: "ok", finished: "ok", recovering: "warning", failed: "error" };
const endings = ["finished", "stopped", "failed"];

const poller = new Worker("poller.js");
let latest = null;
let heardAt = Date.now();
let opened = 0;
let tokenWasRefused = false;

function drawVerdict(phase, level, time, diagnoses) {
  const { job = "", stages = [] } = latest?.status ?? {};
  const headline = diagnoses.map(titleOf).join(", ");
  document.title = [headline, job, "weir"].filter(Boolean).join(" – ");
  byId("phase").className = `badge ${level}`;
  show("job", job);
  show("phase", phase);
  show("uptime", time);
  // The sentences change with every figure in them, so a screen reader hears only the causes.
  show("announcement", headline);
  show("diagnoses", diagnoses.map((each) => html("li", { class: `finding ${each.level}`, "data-cause": each.cause },
    html("b", {}, titleOf(each)), " ", stages[each.stage_index] && stageLink(stages[each.stage_index], each.stage_index), html("p", {}, each.text))));
}

function timeText({ phase, phase_seconds: inPhase, elapsed_seconds: elapsed, stages }) {
  if (stages.length === 0) return "";
  if (endings.includes(phase)) return `after ${span(elapsed)}`;
  return `for ${span(inPhase)}${elapsed - inPhase > 2 ? `, up ${span(elapsed)}` : ""}`;
}

function drawLock({ status, takesToken }) {
  byId("unlock").hidden = status.shows_data;
  byId("token-entry").hidden = !takesToken;
  show("withheld", tokenWasRefused ? "That token is not this job's."
    : takesToken ? "Rows, keys and errors are shown only with the job's token."
    : "Rows, keys and errors are withheld: without WEIR_HTTP_TOKEN, a job shows them only on loopback.");
}

function draw() {
  const { status } = latest;
  const history = latest.history ?? noHistory;
  const isFrozen = status.diagnosis.cause === "frozen";
  document.body.classList.toggle("stale", isFrozen);
  document.body.classList.toggle("started", status.stages.length > 0);
  drawVerdict(isFrozen ? "frozen" : status.phase, isFrozen ? "error" : phaseLevels[status.phase] ?? "note", timeText(status), status.diagnoses);
  drawLock(latest);
  drawPlots(status, history);
  drawGraph(status);
  drawStageList(status);
  drawSources(status);
  drawViews(status, latest.views ?? []);
  drawWorkers(status);
  if (byId("details").open) drawDetails(status, history, opened);
}

function drawSilence(cause) {
  // A job that has told how it ended need not answer any more.
  if (endings.includes(latest?.status.phase)) {
    show("uptime", [timeText(latest.status), "its process has exited"].filter(Boolean).join("; "));
    return;
  }
  const silence = span((Date.now() - heardAt) / 1000);
  const text = cause === "frozen"
    ? `The job has not answered for ${silence}, though nothing refuses the connection. Its process is frozen, or its machine cannot be reached.`
    : `Nothing has answered at this address for ${silence}, and the job did not say that it had ended. It was killed or has crashed, or the way to it is cut; see its log.`;
  document.body.classList.add("stale");
  drawVerdict(cause, "error", "", [{ cause, level: "error", text: latest ? `${text} These are its last figures.` : text }]);
}

function useToken(token) {
  // A header can hold nothing else, so the job has no such token.
  tokenWasRefused = !/^[!-~]*$/.test(token);
  sessionStorage.setItem("token", tokenWasRefused ? "" : token);
  poller.postMessage(tokenWasRefused ? "" : token);
}

poller.onmessage = ({ data }) => {
  if (data.refusedToken) {
    tokenWasRefused = true;
    sessionStorage.removeItem("token");
  } else if (data.silence) {
    drawSilence(data.silence);
  } else {
    [latest, heardAt] = [data, Date.now()];
    draw();
  }
};

// Its script did not come, so nothing would ever be drawn.
poller.onerror = (event) => event instanceof ErrorEvent || setTimeout(() => location.reload(), 2000);

document.addEventListener("click", ({ target }) => {
  const stage = target.closest("[data-stage]")?.dataset.stage;
  if (target === byId("details") || target === byId("close")) byId("details").close();
  if (stage === undefined) return;
  opened = Number(stage);
  drawDetails(latest.status, latest.history ?? noHistory, opened);
  if (byId("details").open) byId("close").focus();
  else byId("details").showModal();
});
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
  byId("token").value = "";
});
addEventListener("resize", () => latest && drawGraph(latest.status));

useToken(sessionStorage.getItem("token") ?? "");
