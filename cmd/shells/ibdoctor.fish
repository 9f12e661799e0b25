# Completion of ibdoctor for fish. The program itself says what may come next.

function __ibdoctor_answer
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~' -- $HOME $words[1])
    $program completion --candidates -- $words[2..] "$typed" 2>/dev/null
end

complete -c ibdoctor --no-files --arguments '(__ibdoctor_answer)[2..]'
complete -c ibdoctor --force-files --condition 'contains files (__ibdoctor_answer)[1]'
