"""What the words and codes in public dermoscopy label files mean."""

import re

from afinn_features.tables.names import folded

# HAM10000 and ISIC 2017 to 2019
DIAGNOSIS_CODES = {
    "mel": "melanoma",
    "nv": "nevus",
    "bcc": "basal_cell_carcinoma",
    "ak": "actinic_keratosis",
    "akiec": "actinic_keratosis_or_intraepithelial_carcinoma",
    "bkl": "benign_keratosis",
    "df": "dermatofibroma",
    "vasc": "vascular_lesion",
    "scc": "squamous_cell_carcinoma",
    "unk": "unknown",
}

# The ISIC Archive's branch for melanoma, and the diagnoses directly under it
ARCHIVE_MELANOMAS = frozenset(
    {
        "malignant melanocytic proliferations (melanoma)",
        "melanoma in situ",
        "melanoma invasive",
        "melanoma metastasis",
        "melanoma, nos",
    }
)

# Labels that may stand for a melanoma without the word
MAYBE_MELANOMAS = frozenset(
    {"malignant", "malignancy", "cancer", "skin cancer", "lentigo maligna", "mis", "mm", "ssm", "lmm"}
)

_INDETERMINATE = re.compile(
    r"indeterminate\b.*|unk|unknown|uncertain|undetermined|inconclusive|equivocal|pending|unlabell?ed|tbd|missing|n/a"
    r"|not (known|available|diagnosed)|\?+|collision.*malignant.*"
)


def is_indeterminate(label: str) -> bool:
    """Whether a label says that there is no diagnosis, or leaves open which malignancy it is."""
    return _INDETERMINATE.fullmatch(folded(label)) is not None
