"""How a card is drawn. Prices are in nats, summed over the training cases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CardRecipe:
    """One setting for all tables."""

    lines: int = 14
    points: int = 5  # of one line, either way
    line_price: float = 0.1
    condition_price: float = 0.2  # for each further condition in a line
    point_price: float = 0.02  # so that of two cards that fit alike, the one with smaller numbers wins
    price_per_case: float = 0.0005  # added to a line's, so that a large table's card stays short
    ridge: float = 0.1  # while lines are chosen, on their points before these are whole
    cuts: tuple[float, ...] = (0.5, 0.3, 0.7, 0.1, 0.9)  # tried along a fuzzy term, from its start to where it is full
    variants: int = 40  # of one fuzzy rule, at most
    trust: float = 0.7  # the fuzzy page's share in a row's target, which steadies the cuts
    trusted_rows: int = 1000  # past these the share falls as the table grows,
    least_trust: float = 0.2  # to this, which keeps a point finite where a line parts the classes wholly
    made_up_rows: int = 2000  # less the real ones: copies with some cells swapped, scored by the fuzzy page
    swapped: float = 0.25
    judged_rows: int = 20_000


CARD = CardRecipe()
