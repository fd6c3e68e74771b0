"""The stated limits. Input past one is refused, never cut."""

DOCUMENT_BYTES = 1_000_000
PLAN_FILES = 100
TRAPS = 200
EVIDENCE_FILES = 500
EVIDENCE_BYTES = 2_000_000
# What a plan does not ask for is sent only while its evidence stays under this.
UNASKED_BYTES = 24_000
UNASKED_BYTES_WITHOUT_LOOKUPS = 250_000
UNASKED_FILES = 100
FILE_BYTES = 20_000_000
SEARCHED_FILE_BYTES = 2_000_000
DIFF_FILES = 5_000
DIFF_FILE_BYTES = 10_000_000
DIFF_BYTES = 2_000_000
DOCUMENTS = 100
REPORT_BYTES = 50_000_000
DEBATE_ROUNDS = 5
JUDGES = 8
LOOKUP_TURNS = 3
LOOKUPS_A_TURN = 12
LOOKUP_BYTES = 120_000
REVIEW_PART_BYTES = 200_000
CONTEXT_BYTES = 32_000

DEFAULT_MAX_COST = 5.0
DEFAULT_MAX_RUN_COST = 20.0
# In place of those two, where the model's price is not known.
PLAN_TOKENS = 2_000_000
RUN_TOKENS = 8_000_000
DEFAULT_TIMEOUT = 1800.0
# Below the 600 seconds that Claude Code gives a hook by default.
HOOK_TIMEOUT = 540.0
HOOK_DENIALS = 3
# The context of a hosted model that is not known, in tokens.
USUAL_WINDOW = 128_000

ARGUMENT = 2000  # characters of a dispute
