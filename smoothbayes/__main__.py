from smoothbayes.cli import main

main()
