# Lists the targets of Makefiles. A "##" line describes the target below it.
BEGIN { FS = ":" }
/^## / { text = substr($0, 4); getline; printf "%-20s%s\n", $1, text }
