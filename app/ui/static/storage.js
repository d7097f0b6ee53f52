// The visitor's work stays in their own browser, so that a reload loses none of it. Nothing here reaches the server.

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open(`icp ${location.pathname}`);
  request.onupgradeneeded = () => request.result.createObjectStore("work");
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});
database.catch(() => {}); // `keep` says so, once there is something to lose

/** Do `use` with the stored entries in one transaction, and give what it returns once that is complete. */
async function transact(mode, use) {
  const transaction = (await database).transaction("work", mode);
  const result = use(transaction.objectStore("work"));
  transaction.commit();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Entries by their keys, under one name. A window writes only those that it has changed, so two can work side by side. */
class Store {
  written = {};

  constructor(name) {
    this.name = name;
    this.range = IDBKeyRange.bound([name], [name, []]);
  }

  /** There are none if the browser allows no storage. */
  async read() {
    try {
      const [keys, values] = await transact("readonly", (work) => [work.getAllKeys(this.range), work.getAll(this.range)]);
      this.written = Object.fromEntries(keys.result.map(([, key], number) => [key, values.result[number]]));
    } catch {
      this.written = {};
    }
    return this.written;
  }

  /** An entry has changed if it is another object than last time. One that is left out is removed. */
  async write(entries) {
    const changed = Object.keys(entries).filter((key) => entries[key] !== this.written[key]);
    const removed = Object.keys(this.written).filter((key) => !(key in entries));
    if (!changed.length && !removed.length) return;
    await transact("readwrite", (work) => {
      for (const key of changed) work.put(entries[key], [this.name, key]);
      for (const key of removed) work.delete([this.name, key]);
    });
    this.written = entries;
  }

  /** What other windows have written goes too. */
  async clear() {
    await transact("readwrite", (work) => work.delete(this.range));
    this.written = {};
  }
}

const UNKEPT = "This browser could not store your work, so it will be lost when you leave the page. Save what you need.";
const workStore = new Store(root.id);
let storing = Promise.resolve();
let unstored = null; // the newest entries, until they are in the store
let warnedUnkept = false;

/** The entries that this tab kept on earlier visits. */
const recall = () => workStore.read();

/** Keep these entries, which may hold files, in place of the last ones. It is cheap enough to call at every draw. */
function keep(entries) {
  unstored = entries;
  storing = storing.then(async () => {
    if (unstored !== entries) return;
    try {
      await workStore.write(entries);
      if (unstored === entries) unstored = null;
    } catch {
      if (!warnedUnkept) complain(UNKEPT);
      warnedUnkept = true;
    }
  });
}

onAction("clear", () => (storing = storing.then(() => workStore.clear()).catch(() => {})));
window.addEventListener("beforeunload", (event) => unstored && event.preventDefault());
