"""What methods are fitted on and tested on: a test file, or places held out of the survey."""

import numpy as np

from radiofix.core.arrays import Bools
from radiofix.core.errors import InputError
from radiofix.core.folds import place_folds
from radiofix.core.survey import Survey
from radiofix.reads.anchors import match_anchors
from radiofix.reads.options import ReadOptions, Source
from radiofix.reads.reading import Reads, read

FOLDS = 5


def read_both(survey: Source, test: Source, options: ReadOptions) -> tuple[Reads, Reads]:
    """Read a survey, and its test samples in the same way. Without any, the survey is returned twice."""
    survey_reads = read(survey, options, placed=True)
    if test is None:
        return survey_reads, survey_reads
    test_reads = read(test, options, placed=True, remembered=survey_reads.memory)
    if (match_anchors(test_reads.anchors, survey_reads.anchors) < 0).all():
        raise InputError(
            f"The test samples share no anchor with the survey: they have {test_reads.anchors[0]!r}, "
            f"and it has {survey_reads.anchors[0]!r}. Give files from one site."
        )
    surveyed, tested = survey_reads.places, test_reads.places
    if surveyed and tested and not (tested.has_xy if surveyed.has_xy else tested.has_zones):
        raise InputError(
            f"The test samples need {'x and y' if surveyed.has_xy else 'a zone'}, as the survey has."
        )
    return survey_reads, test_reads


def held_out(survey: Survey, seed: int) -> list[Bools]:
    """Return, for each fold, which of the survey's samples it holds out."""
    fold = place_folds(survey, FOLDS, seed)
    if len(survey.places.distinct()) < 2 or not fold.any():
        raise InputError("The survey is too small to hold a part of it out. Survey more, or give --test.")
    return [fold == number for number in np.unique(fold)]
