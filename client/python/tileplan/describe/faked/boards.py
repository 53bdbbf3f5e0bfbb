"""The boards that can be faked. An engine tells them apart by little but their architecture."""

from typing import NamedTuple


class Board(NamedTuple):
    profile: str
    arch: str
    name: str
    pci_id: str
    cu_count: int
    shared_bytes: int
    capability: tuple[int, int]
    memory_gib: float  # As the runtime reports it, which is less than the label.

    @property
    def is_amd(self) -> bool:
        return self.arch.startswith("gfx")

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_gib * 2**30)


_ALL_BOARDS = (
    Board("mi210", "gfx90a", "AMD Instinct MI210", "0x740f", 104, 65536, (9, 0), 63.98),
    Board("mi300x", "gfx942", "AMD Instinct MI300X", "0x74a1", 304, 65536, (9, 4), 191.98),
    Board("mi355x", "gfx950", "AMD Instinct MI355X", "0x75a3", 256, 163840, (9, 5), 287.98),
    Board("rx7900xtx", "gfx1100", "AMD Radeon RX 7900 XTX", "0x744c", 96, 65536, (11, 0), 24),
    Board("strix-halo", "gfx1151", "AMD Radeon 8060S", "0x1586", 40, 65536, (11, 5), 128),
    Board("r9700", "gfx1201", "AMD Radeon AI PRO R9700", "0x7551", 64, 65536, (12, 0), 31.86),
    Board("a100", "sm80", "NVIDIA A100-SXM4-80GB", "0x20b2", 108, 166912, (8, 0), 79.1),
    Board("h100", "sm90", "NVIDIA H100 80GB HBM3", "0x2330", 132, 232448, (9, 0), 79.19),
    Board("h200", "sm90", "NVIDIA H200", "0x2335", 132, 232448, (9, 0), 139.8),
    Board("rtx-a6000", "sm86", "NVIDIA RTX A6000", "0x2230", 84, 101376, (8, 6), 47.5),
    Board("l40s", "sm89", "NVIDIA L40S", "0x26b9", 142, 101376, (8, 9), 44.3),
    Board("b200", "sm100", "NVIDIA B200", "0x2901", 148, 232448, (10, 0), 178.35),
    Board("b300", "sm103", "NVIDIA B300 SXM6 AC", "0x3182", 148, 232448, (10, 3), 267.7),
    Board("rtx5090", "sm120", "NVIDIA GeForce RTX 5090", "0x2b85", 170, 101376, (12, 0), 31.3),
)
DEVICES = {board.profile: board for board in _ALL_BOARDS}
BY_ARCH = {board.arch: board for board in reversed(_ALL_BOARDS)}
