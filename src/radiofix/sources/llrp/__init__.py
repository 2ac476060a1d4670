"""LLRP, the protocol of UHF RFID readers, on llrpkit's codec."""
