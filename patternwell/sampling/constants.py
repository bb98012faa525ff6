"""The constants of version 1 of the sampler. CHANGING ANY OF THEM CHANGES USERS' SEEDED STREAMS.

They are a stored format, not settings. Each one decides which plan is built or which random numbers a pattern reads.
The draws would stay exact with other values, but they would be other draws. To tune one, add a new sampler version
beside this one. The pins in `tests/sampling/` check the streams.

Three things in lower layers shape streams too: the table of roots in `wide.py`, the work that `count_support`
reports, and the sizes at which `specs/sampling.py` makes `counted` the default method.

*Work* is counted, never timed, in units of about a nanosecond.
"""

from typing import NamedTuple

# Random numbers. A pattern's key has numbered runs of random words.

#: The run that picks a mixture's component.
COMPONENT_RUN = 0
#: The run of all proposals of the method `counted`.
COUNTED_RUN = 1
#: Step k of step 1 has run k. Step 2 has one run for each attempt, counted down from here.
LAST_RUN = 2**30 - 1
#: A run has 2^RUN_BITS words.
RUN_BITS = 34
#: These seeds are beyond those that users can give, so their draws are apart from every stream.
PILOT_SEED = 2**62
NORMALISER_SEED = 2**62 + 1

# Packing rows. A row's head has MIN_HEAD_WORDS, and one more for each ITEMS_PER_HEAD_WORD of the mean row length.

MIN_HEAD_WORDS = 2
ITEMS_PER_HEAD_WORD = 8
MAX_HEAD_WORDS = 8

# Plans along a stream.


class Level(NamedTuple):
    start: int  # the first position that its plan serves
    draws: int  # how many draws its plan is made for


LEVELS = (Level(0, 2**9), Level(2**11, 2**15), Level(2**16, 2**20))
#: All of them are drawn from the first plan.
NORMALISER_DRAWS = LEVELS[1].start

# The planner's rounds.

#: Budgets are a fixed amount, and more for each byte or entry of the dataset.
PLAN_BYTES = 60 * 2**20
PLAN_BYTES_PER_DATA_BYTE = 7
MAX_PLANNING_WORK = 2**31
MAX_PLANNING_WORK_PER_ENTRY = 256
FIRST_ROUND_WORK = 2**16
FIRST_ROUND_WORK_PER_ENTRY = 2
#: The cells may take this fraction of a plan's bytes. The rest is for tables.
CELLS_FRACTION = (3, 5)
#: Each round ends at this multiple of the work so far.
ROUND_GROWTH = (3, 2)
#: Steps fall about as the square root of the planning work, so planning should cost half as much as drawing.
PLANNING_PER_DRAWING = 0.5
#: A round must lower the total of planning and drawing to this fraction of the best so far.
REQUIRED_GAIN = 0.97
#: While drawing would take EARLY_ROUND_RATIO times the planning so far, a round may raise the total by this factor.
TOLERATED_LOSS = 1.1
EARLY_ROUND_RATIO = 50
#: A cached plan serves many requests. So until the work would be noticed, any plan is made for REUSED_DRAWS.
REUSED_DRAWS = 2**13
UNNOTICED_WORK = 2**27
#: An anchored plan is tried when a pattern takes more steps than this.
ANCHORING_STEPS = 50
#: The steps that a pattern is taken to need when no pilot succeeded, and the most that a price is scaled by.
UNKNOWN_STEPS = 1e6
MAX_PRICE_CHANGE = 1e30

# The pilot, which draws a few patterns to learn their price.

PILOT_DRAWS = 64
PILOT_BLOCK = 4
#: With fewer patterns than this, the pilot has failed.
TRUSTED_DRAWS = 12
#: The pilot gets 1/4 of the round's work, one of its patterns 1/4 of that, and its tables 1/3 of the plan's bytes.
PILOT_WORK_DIVISOR = 4
PILOT_PATTERN_DIVISOR = 4
PILOT_BYTES_DIVISOR = 3
#: A block of patterns has room for at most so many items.
MAX_BLOCK_ITEMS = 2**20

# Memory as the planner counts it. These are apart from the records' real sizes, so that a new field moves no stream.

ROW_BYTES = 8
ENTRY_BYTES = 4
CELL_BYTES = 88
CELL_PORTION_BYTES = 48
SLOT_BYTES = 32
#: A growing plan's arrays are enlarged by this factor, and by some spare cells.
ROOM_GROWTH = 2
SPARE_CELLS = 256

# Splitting.

#: The most items that a cell includes.
MAX_DEPTH = 62
#: A child gets a list of its own if fewer than one in so many of its parent's members hold its item.
OWN_LIST_RARITY = 48
#: When cells compete for a split, each counts as having so many more members.
SPLIT_OVERHEAD_MEMBERS = 30
SPLIT_WORK = 1500
SPLIT_WORK_PER_LISTED = 2
SPLIT_WORK_PER_MEMBER = 15
SPLIT_WORK_PER_ITEM = 100
#: For each open item of each member: if the children are exact; else by the prior, and for each further portion.
ENTRY_WORK_LAST_LEVEL = 3
ENTRY_WORK_BY_SIZE = 7
ENTRY_WORK_WEIGHTED = 22
ENTRY_WORK_PER_PORTION = 3
ANCHOR_WORK_PER_PORTION = 2
ANCHOR_WORK_PER_TAIL_ENTRY = 3

# Capping the length of patterns.

#: The search for the longest frequent pattern gives up past this length.
LONGEST_CAP = 5
MIN_SUPPORT_TO_CAP = 3
MAX_ROWS_TO_CAP = 512
#: With fewer open items in a row, splitting is the cheaper way.
MIN_ROW_LENGTH_TO_CAP = 10
MAX_CELL_SEARCH_WORK = 2**20
MAX_DATASET_SEARCH_WORK = 2**20
MAX_DATASET_SEARCH_WORK_PER_ENTRY = 64
CAP_WORK = 500
CAP_WORK_PER_ENTRY = 2
CAP_WORK_PER_MEMBER = 20
SEARCH_WORK_PER_PATTERN = 20
SEARCH_WORK_PER_BLOCK = 3
SEARCH_BLOCK_WORDS = 8

# Alias tables.

TABLE_WORK = 200
TABLE_WORK_PER_LISTED = 2
TABLE_WORK_PER_MEMBER = 45
#: Rows merge, so tables are expected to fit while they list this many times the slots that there are.
TABLE_OVERBOOKING = 1.3
MAX_TABLE_SAVING = 2.0**40
#: Raising a negligible root to this fraction of the largest keeps a product of eight in range.
MIN_RELATIVE_ROOT = 2.0**-60

# The work of drawing.

STEP_WORK = 25
#: For each row of a tuple. From CACHED_HEAD_WORDS on, the rows do not fit the CPU's caches.
CACHED_ROW_WORK = 8
UNCACHED_ROW_WORK = 30
CACHED_HEAD_WORDS = 2**19
#: A root's work. Where items have weights, it grows with the longest row, up to ROOT_WORK_MAX_ITEMS.
ROOT_WORK = 15
ROOT_WORK_PER_ITEM = 2
ROOT_WORK_MAX_ITEMS = 40
#: To try one row while thinning.
TRY_WORK = 60
REJECTION_WORK = 100
REJECTION_WORK_PER_ITEM = 4
#: The larger a plan, the longer each step waits for memory. A step touches about so many bytes of a cell.
WAIT_PER_MB = 3
LONGEST_WAIT = 200
TOUCHED_CELL_BYTES = 200

# The method `enumerate`.

#: The running sums move to a larger unit when a tuple weighs this many times the present one.
MAX_TUPLE_IN_UNITS = 2.0**500

# The method `counted`.

#: The list of heavy patterns starts with room for so many, and doubles while it stays within so many entries.
FIRST_HEAVY_ROOM = 2**10
MAX_HEAVY_ENTRIES = 2**24
#: What the proposals of light patterns may weigh, as a fraction of the heavy patterns' weight.
LIGHT_PER_HEAVY = 1 / 32
#: The threshold rises by 1, and by itself over this.
THRESHOLD_STEP_DIVISOR = 8
