import argparse

from dragon_env.toolkit import write_atomically

from . import fresh_files, games

parser = argparse.ArgumentParser(description="Write the parts of the manual that follow from the code.")
parser.add_argument("--pictures", action="store_true", help="also draw the picture of each game")
if parser.parse_args().pictures:
    games.draw_pictures()
for path, text in fresh_files().items():
    write_atomically(path, text)
