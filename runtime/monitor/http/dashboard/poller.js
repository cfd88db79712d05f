// Asks the job for its figures once a second. It is a worker, because a hidden page's own timers
// fire once a minute, and it would miss how the job ended.

const viewer = Math.random().toString(36).slice(2);
const patience = 4000;
let token = "";
let views = null;
let history = null;
let last = null;
let wake = () => {};

async function get(path, headers = {}) {
  // The browser may have picked a connection that the server had given up on.
  const options = { headers, signal: AbortSignal.timeout(patience) };
  const answer = await fetch(path, options).catch(() => fetch(path, options));
  if (!answer.ok) throw Object.assign(new Error(path), { status: answer.status });
  return [await answer.json(), answer.headers];
}

async function look() {
  const [status, headers] = await get(`api/status?viewer=${viewer}`, token ? { Authorization: `Bearer ${token}` } : {});
  // Another run may have taken the address.
  if (status.stages.length !== last?.stages.length || status.elapsed_seconds < last.elapsed_seconds) views = history = null;
  last = status;
  try {
    views ??= (await get("api/views"))[0];
    if (!(status.elapsed_seconds < history?.elapsed_seconds.at(-1) + 2)) [history] = await get("api/history");
  } catch {
    // A job that has ended is gone once its status has been read.
  }
  return { status, views, history, takesToken: headers.has("WWW-Authenticate") };
}

async function poll() {
  for (;;) {
    try {
      postMessage(await look());
    } catch (failure) {
      if (failure.status === 401) {
        token = "";
        postMessage({ refusedToken: true });
        continue;
      }
      views = null;
      postMessage({ silence: failure.name === "TimeoutError" || failure.status === 504 ? "frozen" : "gone" });
    }
    await new Promise((resolve) => setTimeout((wake = resolve), 1000));
  }
}

// The page starts it by giving the token, which may be empty.
onmessage = ({ data }) => {
  token = data;
  onmessage = (later) => {
    token = later.data;
    wake();
  };
  poll();
};
