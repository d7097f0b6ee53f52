// Compare, Classify and Inspect: send the choices to Python's `show`, and display what comes back.

let shown = { model: null, example: 0, file: null };
let turn = 0;

function show(change) {
  const wanted = { ...shown, ...change, model: menu.value };
  const sameModel = wanted.model === shown.model;
  if (!sameModel) wanted.example = 0;
  const mine = ++turn;
  attempt(async () => {
    const fields = { model: wanted.model, example: wanted.example, face: String(faceSwitch?.checked) };
    const reply = await ask("show", fields, wanted.file);
    if (mine !== turn) return; // a later choice has overtaken this one
    shown = wanted; // only now, so that a refused file is forgotten
    if ("model" in reply) shown.model = menu.value = String(reply.model); // another had to answer
    fill(reply, sameModel ? ["examples"] : []);
    follow({ model: shown.model }, show);
    all("[data-example]").forEach((button, number) => {
      button.ariaPressed = String(!shown.file && number === shown.example);
    });
  });
}

on("change", "select, input[name=face]", () => show());
on("click", "[data-example]", (button) => show({ example: Number(button.dataset.example), file: null }));
onFile((file) => show({ file }));
show();
