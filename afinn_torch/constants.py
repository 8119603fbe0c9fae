"""Every constant of the two recipes, in one place. Gains and prices are in nats, summed over the training cases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """How much a default model may hold."""

    rules: int = 20
    rules_per_class: int = 3
    conditions: int = 4  # in one rule
    classes: int = 4  # that one rule gives points to
    least_cases: float = 5.0  # that a learned rule covers, and that it leaves out
    most_covered: float = 0.9  # of the cases; a wider rule is better said by its opposite
    least_lean: float = 0.5  # standard errors by which those cases differ from all, the way that its points say


@dataclass(frozen=True)
class Price:
    """What a part must gain to stand on the page."""

    rule: float = 0.1  # with its first condition; such rules are cheap to read, and steady
    condition: float = 0.2  # each further one
    entry: float = 0.2  # points for one more class
    per_class: float = 0.05  # added to each for every class past two, as a rule can pick the classes that suit it
    per_case: float = 0.0002  # added to each, so that a large table's page stays short
    choice: float = 0.3  # for each nat that it takes to name a set of levels
    untaught: float = 2.0  # added to each where the labels are raw, and chance alone gains about this
    rp: float = 1.5
    keeping: float = 0.7  # the share of its price that a part must still earn, so that parts do not come and go
    false_alarms: float = 0.02  # the chance, for each test of a table with no signal, that rules are made of it


@dataclass(frozen=True)
class Prior:
    """The penalties of added rules: half of each, times a sum of squares."""

    points: float = 0.35  # in logits, or SDs of the residual
    tpower: float = 0.0
    power: float = 0.5
    refitted_points: float = 1.0  # for how far a refit moves them
    terms: float = 1.0  # how far a term moves from where it was placed, in its own widths, and the log of its widening
    edge: float = 0.05  # for each case: how far a term reaches past the values that were seen, in its own widths
    least_unexplained: float = 1e-3  # of the targets' variance, so that a perfect fit still pays for its rules
    blank_step: float = 0.25  # the change in a blank's degree that costs as much as one width


@dataclass(frozen=True)
class Search:
    """How candidate rules are found."""

    cuts: tuple[float, ...] = (0.07, 0.2, 0.35, 0.5)  # terms are placed at these quantiles from each end
    tail_step: float = 3.5  # and on into each tail, this many times thinner at a time
    spans: tuple[float, ...] = (0.4,)  # each rises over this share of the rows to either side of its cut
    bands: tuple[float, ...] = (0.3, 0.5, 0.7)  # the quantiles at which bands peak
    band_span: float = 0.2
    few_values: int = 8  # a number with no more values than this is also tried value by value
    many_levels: int = 12  # a category with more must matter as a whole before any of its levels is tried
    scanned_rows: int = 1500  # candidates are sought on these, drawn by how much they matter
    judged_rows: int = 20_000  # and judged and refitted on these
    judged_cells: int = 1_000_000  # rows x columns, which bounds the memory of the search
    columns: int = 400  # of a wider table, those that go best with the target
    curvature_rows: int = 2000  # and Newton steps scaled by these
    pool_rows: int = 4000  # as are the moves between rules
    shortlist: int = 16  # candidates of each length that are judged
    likeness: float = 2.0  # nats by which the best of many like candidates falls short of the best of unlike ones
    reach: float = 1.6  # from a new term's half point to its ends, as a share of the distance across its span
    steps_per_curvature: int = 2  # Newton steps that share one
    beam: int = 6  # partial rules that are grown by another condition
    moves: int = 5  # rules added or exchanged in one round
    newton_steps: int = 2  # after each round
    final_steps: int = 4  # after pruning
    least_curvature: float = 0.25  # times a row's error; keeps a confident mistake from promising an endless gain


@dataclass(frozen=True)
class Teaching:
    """The smooth model that stands in for a small table's noisy labels."""

    most_rows: int = 1500  # a larger table speaks for itself
    least_rows: int = 20
    least_gain: float = 3.5  # on held-out rows, over knowing nothing
    emphasis: float = 0.7  # the power of a column's relevance by which it counts in the kernels on all columns
    focus: float = 1.0  # and in the one on relevant columns alone
    focus_reach: float = 0.5
    focus_noise: float = 0.3
    reaches: tuple[float, ...] = (0.25, 1.0)
    noise: float = 0.1
    sum_noise: float = 1.0
    clear_cut: float = 0.08
    made_up_share: float = 0.7
    worth: float = 2000  # beside the real targets, the teacher's count as this many rows
    made_up_rows: int = 1500
    swapped: float = 0.3  # the share of a made-up row's cells that come from another row


@dataclass(frozen=True)
class Loop:
    """The steps between edits."""

    batch_rows: int = 4096
    most_steps: int = 8  # in an epoch
    own_loss_steps: int = 12  # at least, where the user brings a loss, a penalty or an optimiser
    settling_from: float = 0.7  # the share of the run after which the learning rate falls to zero
    stillness: float = 0.02  # Adam's epsilon: slighter gradients take shorter steps, so a fitted page stays put
    validation_share: float = 0.2  # held out where a callback watches a val/ figure
    gpu_from: int = 20_000_000  # batch rows x slots x columns; a smaller step is over before a GPU's launches are


@dataclass(frozen=True)
class Paper:
    """The paper's recipe. Lengths are in SDs of an input."""

    batch_rows: int = 256
    steps: int = 22  # in an epoch, for up to a thousand rows
    judged_rows: int = 1500
    clipped_share: float = 0.02  # of the rows, at each end
    fence: float = 1.5  # nor may a value lie more than this many central spreads beyond the central 70%
    narrowest: float = 0.12  # from a term's centre to where it is half true
    levelling: float = 2.0  # the value of 1 / reach² at which the penalty on narrow terms has lost half its pull
    jitter: float = 1.5  # the SD of the noise on inputs, at `jitter_rows` rows of which nothing is explained
    jitter_rows: int = 200
    betas: tuple[float, float] = (0.9, 0.95)  # Adam's


PAGE, PRICE, PRIOR, SEARCH, TEACHING, LOOP, PAPER = Page(), Price(), Prior(), Search(), Teaching(), Loop(), Paper()


def raw_share(n_rows: int) -> float:
    """How much of a taught table's weight is on its real targets."""
    return n_rows / (n_rows + TEACHING.worth)
