"""Every constant of the two recipes, in one place. Gains and prices are in nats, summed over the training cases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """How much a default model may hold, and what a learned rule must be like."""

    rules: int = 20
    rules_per_class: int = 3
    conditions: int = 4  # in one rule
    classes: int = 4  # that one rule gives points to
    least_cases: float = 5.0  # that it covers, and that it leaves out
    most_covered: float = 0.9  # of the cases; a wider rule is better said by its opposite
    least_lean: float = 0.6  # standard errors by which its cases differ from all, the way that its points say
    twins: float = 0.97  # a rule whose firing correlates this much with one on the page is not added to it
    merged: float = 0.99  # and two that grow this alike become one
    echo: float = 0.95  # both hold too if one has all of the other's columns, and their cases correlate this much


@dataclass(frozen=True)
class Price:
    """What a part must gain to stand on the page."""

    rule: float = 0.08  # with its first condition; such rules are cheap to read, and steady
    condition: float = 0.13  # each further one
    untaught: float = 1.6  # added to each where the targets are raw, as chance alone gains about this
    tries: float = 4.0  # for each column; a column that is new to the page also pays the log of their number in all
    raw_power: float = 1.5  # of the raw targets' share in a taught table, for the part of those that is added
    per_case: float = 0.00015  # added to each, so that a large table's page stays short
    # Added to each where a teacher's classes lie apart, as gains then come from made-up rows between them:
    clean: float = 0.2
    clean_power: float = 4.0  # of the explained share of the variance, for the part of that which is added
    entry: float = 0.07  # points for one more class
    choice: float = 0.25  # for each nat that it takes to name a set of levels, or a band
    keeping: float = 0.7  # the share of its price, and of Page's bars, that a part must still reach to stay
    false_alarms: float = 0.02  # the chance, for each test of a table with no signal, that rules are made of it


@dataclass(frozen=True)
class Prior:
    """The penalties of added rules: half of each, times a sum of squares.

    The first two are for a table of which nothing is explained, and fall with the root of the unexplained share of the
    targets' variance. So a noisy table gets weak, wide rules and a clean one strong, sharp rules.
    """

    points: float = 0.3  # in logits, or SDs of the target
    terms: float = 1.0  # how far a term moves from where it was placed, in its own widths, and the log of its widening
    taught: float = 2.0  # times the share, over the outputs, is added to that root in a taught table
    blank_step: float = 0.25  # the change in a blank's degree that costs as much as one width
    refitted_points: float = 1.0  # how far a refit to another cohort moves the points
    edge: float = 0.05  # for each case: how far a term reaches past the values that were seen, in its own widths
    least_unexplained: float = 1e-3  # so that a perfect fit still pays for its rules


@dataclass(frozen=True)
class Search:
    """How candidate rules are found."""

    cuts: tuple[float, ...] = (0.07, 0.2, 0.35, 0.5)  # terms are placed at these quantiles from each end
    tail_step: float = 3.5  # and on into each tail, this many times thinner at a time
    span: float = 0.45  # a term takes its scale from this share of the rows to either side of its cut
    sharp_span: float = 0.12  # a table too large to be taught is also offered terms with this one
    reach: float = 1.8  # from a new term's half point to its ends, as a multiple of the distance across its span
    bands: tuple[float, ...] = (0.3, 0.5, 0.7)  # the quantiles at which bands peak
    band_span: float = 0.2
    band_choice: float = 2.0  # nats; a band has two ends to place, and is harder to read
    few_values: int = 8  # a number with no more values than this is also tried value by value
    many_levels: int = 12  # a category with more must matter as a whole before any of its levels is tried
    columns: int = 400  # of a wider table, those that go best with the target
    # Rows, drawn by how much they matter where there are more:
    scanned_rows: int = 1500  # candidates are sought on these
    pool_rows: int = 4000  # the curvature of moves between rules comes from these
    curvature_rows: int = 2000  # and that of Newton steps
    judged_rows: int = 20_000  # gradients and losses come from all of these
    judged_cells: int = 1_000_000  # rows x columns, which bounds the memory of the search
    beam: int = 10  # partial rules that are grown by another condition
    shortlist: int = 24  # candidates of each length that are judged
    shortlist_outputs: int = 3  # it serves this many, and grows with more, to twice its length
    likeness: float = 1.5  # nats by which the best of many like candidates falls short of the best of unlike ones
    plain_rounds: int = 2  # at first, rules of one condition are tried before longer ones
    tamed: float = 0.99  # a number's errors are also tested against chance when cut off at this quantile
    moves: int = 7  # rules added or exchanged in one round
    least_round: float = 0.2  # a round that gains less, beyond its prices, is the last
    newton_steps: int = 3  # after each round
    final_steps: int = 4  # after pruning
    steps_per_curvature: int = 3  # Newton steps that share one
    least_curvature: float = 0.25  # times a row's error; keeps a confident mistake from promising an endless gain


@dataclass(frozen=True)
class Teaching:
    """The smooth model that stands in for a small table's noisy targets."""

    least_rows: int = 20
    most_rows: int = 1500  # a larger table speaks for itself
    least_gain: float = 6.0  # on held-out rows, over knowing nothing; half of it where some column plainly matters
    worth: float = 8000  # beside the real targets, the teacher's count as this many rows
    made_up_rows: int = 1500  # at least
    made_up_share: float = 0.7  # of the teacher's weight; the rest is on the real rows
    swapped: float = 0.2  # the share of a made-up row's cells that come each from some other row
    mixed: float = 0.25  # the whole row then moves up to this share of the way to one more, as columns go together
    # Its members. Noise is a variance, beside a kernel of about 1; decay is of the kernel, with squared distance.
    sum_noise: float = 2.0  # a sum over the columns
    decays: tuple[float, ...] = (0.25, 1.0)  # smooth functions of all columns together
    smooth_noise: float = 0.1
    emphasis: float = 0.7  # the power of a column's relevance by which it counts in those
    focus_decay: float = 0.5  # a sum and a smooth function, of the relevant columns alone
    focus_noise: float = 0.3
    rough_decay: float = 2.0  # a rough function of all columns; its decay is with distance, over the mean distance
    rough_noise: float = 0.05
    clear_cut: float = 0.08  # the share of the variance that a threshold must explain to be a feature of its own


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
