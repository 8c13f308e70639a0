check = {'judge': files('check.cpp', 'names.cpp'), 'operations': files('operations.cpp'), 'libraries': libraries['cares']}
