"""`--extend`: a run goes on past its last step, and the model that it had is kept."""

from dataclasses import replace
from pathlib import Path

from ...base.errors import UserError
from ...base.files import write_bytes
from ...base.storage import read_json
from ...config.settings import Settings
from ...model.hub import MODEL_FILES, REQUIRED_FILES
from .plans import Plan
from .state import STATE

EARLIER = "earlier"


def continuing(plan: Plan, old: Settings | None, extend: bool) -> Plan:
    """`plan` as a further stage of the run in its folder, or as the stage that this run is in."""
    steps = plan.settings.steps
    if old is None and extend:
        raise UserError(f"{plan.folder} has no run to extend. Check --out, --method and --seed, or leave out --extend.")
    if old is None or steps < old.steps or not (extend if steps > old.steps else old.earlier):
        return plan
    earlier = (*old.earlier, old.steps) if steps > old.steps else old.earlier
    if steps > old.steps and not (plan.folder / STATE).exists():
        raise UserError(f"{plan.folder} has no {STATE} to go on from. Start a new run from it with --init-from.")
    return replace(plan, settings=replace(plan.settings, earlier=earlier, full_weight_from=old.full_weight_from))


def keep_earlier(folder: Path) -> None:
    """Copy the model away, and only then mark the run as unfinished. After a kill it can all be done again."""
    if not (folder / "config.json").exists():
        return
    kept = folder / EARLIER / f"steps-{int(read_json(folder / 'config.json')['run']['steps'])}"
    present = [name for name in MODEL_FILES if (folder / name).is_file()]
    for name in sorted(present, key=lambda name: name == "metrics.json"):
        if not (kept / name).exists():
            write_bytes(kept / name, (folder / name).read_bytes())
    for name in sorted(set(present) - set(REQUIRED_FILES), key=lambda name: name != "metrics.json"):
        if (kept / name).read_bytes() == (folder / name).read_bytes():
            (folder / name).unlink()
    (folder / "metrics.json").unlink(missing_ok=True)


def whole_recipe(command: str, settings: Settings) -> str:
    """The commands of every stage, from that of the last."""
    if not settings.earlier or "config.json" in command:  # a config has the stages itself
        return command
    python = command.startswith("icp.")
    steps, extend, joint = (", steps={}", ", extend=True", "; ") if python else (" --steps {}", " --extend", " && ")
    base = command.removesuffix(")" * python).replace(steps.format(settings.steps), "")
    stages = [steps.format(count) + extend * bool(number) for number, count in enumerate(settings.stages)]
    return joint.join(base + stage + ")" * python for stage in stages)
