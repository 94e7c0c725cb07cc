"""Every number that the fit assumes. docs/method.md says what each does; `python -m benchmarks fit` scores them."""

# The centre of the prior: what the tables would be if the rules had no numbers.
LEAK = 0.035  # how often a finding is seen when nothing that it suggests is true
BACKGROUND = 0.1  # the same for a finding that is tested only inside ANDs
SILENT = 0.15  # how often a hypothesis shows none of its signs
SIGN = 0.15  # a hypothesis shows each finding that its rules test at least this often
TYPICAL = 0.93  # how often a presentation of two terms shows each
PRESENTATION = 20.0  # the weight of an AND rule's presentation beside the plain one; less if there are single signs
LOOKALIKE = 0.15  # the weight of the same findings without the conclusion, if the rule is weak; less if it is strong
TAPER = 0.4  # how much rarer each further interval of a number is
SUPPORT = 0.1  # where a conclusion has no prior to compare with, a lower number counts against it
UNKNOWN = 0.3  # the assumed prior of `(something else)`, as a part of a named hypothesis's

# Its standard deviations, in log odds.
NARROW = 0.5  # a finding under a conclusion that it points to
BROAD = 1.5  # a leak, a predictive rule, or the effect of a factor
VAGUE = 2.2  # the weight of a presentation

# The penalty on a number that does not hold, for each unit of log odds.
PENALTY = 1000.0
FIRMER = 1.3  # a rate or a predictive rule costs this many times as much as a diagnostic one
