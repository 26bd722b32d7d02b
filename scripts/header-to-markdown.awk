# Turns public headers into Markdown: a header's opening comment, and then each declaration as it
# is written, with its /** */ comment. A function without a comment is an error.

function name_of(text,    name) {
    if (match(text, /^(struct|enum|union) [a-z0-9_]+( \{|;)/))
        return substr(text, 1, RLENGTH - (substr(text, RLENGTH, 1) == ";" ? 1 : 2))
    match(text, /(ptap|PTAP)_[A-Za-z0-9_]+[ (;]/)
    name = substr(text, RSTART, RLENGTH - 1)
    if (text !~ /^#/ && match(text, /ptap_[a-z0-9_]+\(/))
        name = substr(text, RSTART, RLENGTH - 1) (text ~ /^typedef/ ? "" : "()")
    return name
}

function emit(    name) {
    name = name_of(declaration)
    if (comment == "" && name ~ /\(\)$/) {
        print FILENAME ": " name " has no /** */ comment" >"/dev/stderr"
        failed = 1
    }
    printf "\n### %s\n\n```c\n%s```\n", name, declaration
    if (comment != "")
        printf "\n%s", comment
    comment = declaration = ""
}

# Outside code spans, Markdown would take these for emphasis or a tag.
function escape(text,    parts, count, i) {
    count = split(text, parts, "`")
    text = ""
    for (i = 1; i <= count; i++) {
        if (!in_span)
            gsub(/[*<]/, "\\\\&", parts[i])
        text = text parts[i] (i < count ? "`" : "")
        in_span = i < count ? !in_span : in_span
    }
    return text
}

FNR == 1 {
    header = FILENAME
    sub(/.*include\//, "", header)
    printf "\n## %s\n", header
    introduced = 0
}

declaration == "" && /^\/\*\*/ { in_comment = 1 }
in_comment {
    in_comment = !sub(/ *\*\/$/, "")
    sub(/^(\/\*\*| \*) ?/, "")
    if ($0 != "" || (in_comment && comment != ""))
        comment = comment escape($0) "\n"
    if (!in_comment && !introduced++) {
        printf "\n%s", comment
        comment = ""
    }
    next
}

/^static const .* PTAP_/ { next } # It repeats the macro that follows, for bindgen.
/^PTAP_BEGIN_DECLS/ { declaring = 1; next }
/^PTAP_END_DECLS/ { declaring = 0 }
declaring && declaration == "" && /^\/\*.*\*\/$/ { next }
declaration ~ /^#/ && $0 == "" { emit() }
declaring && $0 != "" {
    declaration = declaration $0 "\n"
    if (declaration ~ /\{\n/ ? /^\};/ : /;$/)
        emit()
}

END { exit failed }
