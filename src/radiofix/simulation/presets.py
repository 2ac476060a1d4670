"""Radio parameters per technology, as `python -m benchmarks.simulator_parameters` measures them.

They were never adjusted to a position error. docs/simulator.md gives the source of each.
"""

PRESETS: dict[str, dict[str, float | bool]] = {
    # One room with an Impinj R420. The sensitivity is assumed.
    "rfid": {
        "passive": True,
        "frequency_mhz": 915.0,
        "power_dbm": -52.0,
        "exponent": 1.12,
        "gain_db": 2.35,
        "shadowing_db": 2.48,
        "shadowing_m": 0.61,
        "multipath_db": 2.81,
        "fading_db": 2.0,
        "outlier_share": 0.019,
        "outlier_db": 7.8,
        "dip_share": 0.93,
        "sensitivity_dbm": -84.0,
    },
    # The median of three sites; per read, the one that kept its reads. The sensitivity is assumed.
    "zigbee": {
        "frequency_mhz": 2440.0,
        "power_dbm": -46.0,
        "exponent": 2.03,
        "gain_db": 3.57,
        "shadowing_db": 4.2,
        "shadowing_m": 0.87,
        "multipath_db": 3.4,
        "fading_db": 1.17,
        "outlier_share": 0.016,
        "outlier_db": 18.4,
        "dip_share": 0.51,
        "sensitivity_dbm": -97.0,
    },
    # One hall with twelve receivers. The sensitivity is its weakest read.
    "ble": {
        "frequency_mhz": 2440.0,
        "power_dbm": -60.2,
        "exponent": 1.58,
        "gain_db": 2.27,
        "shadowing_db": 3.57,
        "shadowing_m": 2.26,
        "multipath_db": 2.36,
        "fading_db": 3.61,
        "outlier_share": 0.018,
        "outlier_db": 15.5,
        "dip_share": 0.87,
        "sensitivity_dbm": -110.0,
    },
}
