"""From a cluster's `Facts` to what happened: one `Finding` for each fault.

`diagnose.py` runs the steps. The `detectors/` each yield `Candidate`s. `attribute.py` decides which
are faults and which only follow from one, and how sure that is. `infer.py` reasons about the
slowness that no fault explains. `incidents.py` weighs each fault's harm and folds its repeats.
`causes.py` has a row for each cause, with the action that it calls for.
"""
