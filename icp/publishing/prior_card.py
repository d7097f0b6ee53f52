"""The part of a model's card that describes its prior."""

import textwrap

from ..prior.records import Attribute, TrainedPrior, Trial
from .tables import plain, table

HEADER = ["attribute", "told, AUC", "added", "taken away", "other labels changed", "declined"]
OWN_JUDGE = "by the network that also checks them, so a separate judge may find less."
RETOUCHER = (
    "Photos are edited by its retoucher, which learned from the same pictures. Its masks were taught by DINOv2, its "
    "reader began as MobileNetV2, and its painter was trained against ResNet-18's features."
)


def prior_sections(prior: TrainedPrior) -> list[str]:
    training, offered = prior.training, [each for each in prior.attributes if not each.fault]
    given = " given the labels" if prior.attributes else ""
    sections = [
        "## Edits and samples",
        f"A prior learned the distribution of the codes{given} of {plain(training.data)}: "
        f"{training.steps:,} steps, seed {training.seed}, {training.seconds:.0f} s on {plain(training.hardware)}.",
        *([textwrap.indent(training.command, "    ")] if training.command else []),
    ]
    if prior.retoucher:
        sections.append(RETOUCHER)
    if offered:
        judged = f"by {plain(prior.judge)}, which had no part in them." if prior.judge else OWN_JUDGE
        sections += [f"These edits of held-out pictures were judged {judged}", table(HEADER, list(map(_row, offered)))]
    if failed := [each for each in prior.attributes if each.fault and each.auc is not None]:
        sections.append("Not offered: " + plain("; ".join(f"{each.name} ({each.fault})" for each in failed)) + ".")
    if found := prior.memorisation:
        sections.append(
            f"The nearest training picture lies at a median distance of {found.samples:.3f} from a sample, and "
            f"{found.held_out:.3f} from a held-out picture. {found.close:.0%} of the samples single out one training "
            "picture, as 5% of held-out pictures do."
        )
    if prior.private:
        sections.append("The prior may copy its training pictures, so it is left out when the model is pushed.")
    return sections


def _row(attribute: Attribute) -> list[object]:
    trials = [each for each in (attribute.adding, attribute.removing) if each]
    disturbed, declined = max(each.disturbed for each in trials), "; ".join(f"{each.declined:.0%}" for each in trials)
    return [plain(attribute.name), f"{attribute.auc:.2f}", *map(_seen, trials), f"{disturbed:.0%}", declined]


def _seen(trial: Trial) -> str:
    return f"{trial.seen:.0%} of {trial.pictures}"
