// The one way to call Python, and what the visitor sees of the wait.

const PATIENCE = 30; // seconds in which nothing was sent or received
const RETRY = 2000; // milliseconds
const UNANSWERED = "The app did not answer. Check the connection, and that the app is still running.";
const jobs = new Set(); // what the visitor is waiting for
const sending = new Map(); // the share that has gone, of each file on its way

/** The URL of one of the app's paths. It follows the page's own, since a server behind a proxy may not know that. */
const address = (path) => `${location.origin}${location.pathname.replace(/\/$/, "")}/${path}`;

function drawBusy() {
  const [file, share] = [...sending].at(-1) ?? [];
  const upload = file && (share < 1 ? `Uploading ${file.name}: ${Math.round(100 * share)}%` : `Reading ${file.name}…`);
  set(root, { ariaBusy: String(jobs.size > 0) });
  set(one(".busy"), { hidden: !jobs.size, textContent: upload ?? [...jobs].at(-1)?.text ?? "" });
}

/** Call a Python function. Throws an Error whose message is for the visitor, and which may be `unanswered` or `gone`. */
function ask(name, fields = {}, { file, patience = PATIENCE } = {}) {
  return new Promise((resolve, reject) => {
    const fail = (message, marks) => reject(Object.assign(new Error(message), marks));
    const limit = file && Number(one("input[type=file]").dataset.limit);
    if (file?.size > limit) {
      return fail(`Cannot read ${file.name}: it is larger than the limit of ${limit / 1e6} MB. Scale it down first.`);
    }
    const request = new XMLHttpRequest(); // `fetch` cannot tell how far an upload has come
    let timer = 0;
    const alive = (share) => {
      clearTimeout(timer);
      timer = setTimeout(() => request.abort(), 1000 * patience);
      if (file) sending.set(file, share), drawBusy();
    };
    request.upload.onprogress = ({ loaded, total }) => alive(loaded / total);
    request.onprogress = () => alive(1);
    request.onloadend = () => {
      const { status, response: reply } = request;
      clearTimeout(timer);
      if (sending.delete(file)) drawBusy();
      if (reply?.error) fail(file ? reply.error.replace("the image", () => file.name) : reply.error, { gone: reply.gone });
      else if (status === 200 && reply) resolve(reply);
      else if (status === 500) fail("The app failed to do that. Its log has the cause.");
      else fail(UNANSWERED, { unanswered: true });
    };
    request.open("POST", address(`tabs/${root.id}/${name}`));
    request.responseType = "json";
    request.send(new Blob([JSON.stringify(fields), ...(file ? ["\n", file] : [])]));
    alive(0);
  });
}

const answers = new Map();

/** What `load` gives, loaded once for each key. A failure is forgotten, so that it can be tried again. */
function once(key, load) {
  if (!answers.has(key)) {
    answers.set(key, load());
    answers.get(key).catch(() => answers.delete(key));
  }
  return answers.get(key);
}

function report(error) {
  if (error.gone) reopen(error.message);
  else complain(error.message);
}

/** Do `work` with the tab marked as busy, and show what goes wrong. */
async function attempt(work, text = "Working…") {
  const job = { text };
  jobs.add(job);
  drawBusy();
  await work().catch(report);
  jobs.delete(job);
  drawBusy();
}

/** A function that brings a piece of the page up to date. `next` gives the request that it needs now, or nothing.
 * One is in flight at a time, so a slow server drops steps instead of falling behind, and the last step always comes. */
function follower(next) {
  let running = false;
  return async () => {
    if (running) return;
    running = true;
    for (let request, failed = false; (request = next()); ) {
      try {
        await request();
        if (failed && one(".alert").textContent === UNANSWERED) complain("");
        failed = false;
      } catch (error) {
        report(error);
        if (!(failed = error.unanswered)) break;
        await pause(RETRY);
      }
    }
    running = false;
  };
}

/** If the tab shows a download's progress, keep that current, and call `done` when the download ends. */
async function follow(fields, done) {
  const meter = one("progress");
  if (!meter || meter.followed) return;
  for (meter.followed = true; meter.isConnected; await pause(400)) {
    const reply = await ask("progress", fields).catch(() => null);
    if (reply && !reply.running && meter.isConnected) return done();
    if (reply) meter.value = reply.share;
  }
}
