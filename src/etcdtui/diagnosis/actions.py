"""What has to be done about a fault. A cause names an action; recovery/ turns it into steps."""

from enum import Enum, auto


class Action(Enum):
    # These change the cluster, so the planner orders them among each other.
    REPLACE_DAMAGED_DATA = auto()
    REPLACE_DAMAGED_WAL = auto()  # the database is whole, so a lone member can go on from it
    REPLACE_CORRUPT_DATA = auto()
    REJOIN = auto()  # wiped, removed, never added, or in a cluster of its own
    RESTORE_LOST_DATA = auto()
    REGAIN_QUORUM = auto()
    FREE_QUOTA = auto()
    RENEW_CERTIFICATES = auto()
    CHANGE_ADDRESS = auto()
    START_MEMBER = auto()
    STOP_FORCING = auto()

    # The host
    SPEED_UP_DISK = auto()
    SPEED_UP_SHARED_STORAGE = auto()
    FREE_DISK_SPACE = auto()
    REPAIR_DISK = auto()
    ADD_MEMORY = auto()
    FREE_CPU = auto()
    RAISE_FILE_LIMIT = auto()
    SYNC_CLOCK = auto()
    FIX_OWNERSHIP = auto()
    FREE_PORT = auto()
    FREE_LOCK = auto()
    FIND_DATA_FOLDER = auto()
    FIND_WHY_IT_DIED = auto()
    FIND_WHO_STOPS_IT = auto()
    FIND_WHY_NOT_READY = auto()

    # The network, and TLS
    SPEED_UP_NETWORK = auto()
    RECONNECT = auto()
    FIX_DNS = auto()
    FIX_LISTEN_PORT = auto()
    REACH_CLUSTER = auto()
    HELP_CATCH_UP = auto()
    FIX_PEER_CERTIFICATE = auto()
    FIX_SERVER_CERTIFICATE = auto()
    FIX_GATEWAY_CERTIFICATE = auto()
    FIX_CLIENT_CERTIFICATE = auto()
    PUT_BACK_CERTIFICATE = auto()
    REPLACE_CA = auto()
    MATCH_SCHEMES = auto()

    # Settings and versions
    FIX_SETTING = auto()
    REMOVE_UNKNOWN_FLAG = auto()
    SET_IT_ONCE = auto()
    MATCH_INITIAL_CLUSTER = auto()
    FIX_DISCOVERY = auto()
    RUN_FITTING_VERSION = auto()
    CLEAR_V2_DATA = auto()
    CLEAR_V2_WAL = auto()
    UPGRADE_BY_LATE_3_5 = auto()
    FINISH_THE_CHANGE = auto()
    MATCH_SETTINGS = auto()
    CHANGE_RISKY_SETTING = auto()
    UPGRADE = auto()

    # Clients
    FIX_LOGIN = auto()
    LIMIT_WRITES = auto()
    PAGE_READS = auto()

    # Where the logs don't say enough to act
    COMPARE_HASHES = auto()
    FIND_REAL_CLUSTER = auto()
    COMPARE_MEMBER_LISTS = auto()
    STOP_REMOVED_MEMBER = auto()
    READ_THE_ERROR = auto()
    MEASURE = auto()
    ADD_LOGS = auto()

    # Notes
    PLAN_DEFRAGMENTATION = auto()
    ASK_WHO_RESTARTED = auto()
    ASK_WHO_CHANGED_MEMBERS = auto()
    COUNT_BY_METRICS = auto()
