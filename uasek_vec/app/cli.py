from uasek_vec.interfaces.cli import run_kit, run_memory

__all__ = ["run_kit", "run_memory"]
